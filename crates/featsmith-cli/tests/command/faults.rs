//! Broken files, limits, and work that must not be lost.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::*;

#[test]
fn broken_tables_get_one_sentence() {
    let clean = csv(&houses());
    let packed = gzip(clean.as_bytes());
    let cases: [(&[u8], &str); 10] = [
        (b"", "is empty"),
        (b"a,price\n", "a header but no rows"),
        (b"a,price\n1,\n2,NA\n", "empty in every row"),
        (b"a,price\n1,2\n3\n4,5\n", "line 3 (data row 2): it has 1 cell"),
        (b"a,price\n1,2\n3,4\n5,6\n3,4,5\n", "line 5 (data row 4): it has 3 cells"),
        (b"a,price\n1,2\n3,\"4\n5,6\n", "line 3 opens a quote that is never closed"),
        (&packed[..packed.len() / 2], "cut short"),
        (b"PAR1\x15\x04 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", "workbook is damaged"),
        (&packed[10..], "not a table"),
    ];
    for (content, cause) in cases {
        let printed = Desk::with(content).refused("price", &[]).says(&["error: ", "data.csv", cause]);
        assert_eq!(printed.err.lines().count(), 1, "{}", printed.err);
    }
    Desk::new().refused("price", &[]).says(&["cannot read data.csv: no such file"]);
}

#[test]
fn files_past_the_limits_are_refused() {
    let cases = [
        (format!("a,y\n{},1\n", "x".repeat(1_100_000)).into_bytes(), "limit of 1 MB"),
        (",a".repeat(100_001).into_bytes(), "limit of 100000 columns"),
        // Members of a gzip file follow one another.
        (gzip(&[b'\n'; 1 << 20]).repeat(2000), "expands more than 400 times"),
    ];
    for (content, limit) in cases {
        Desk::with(content).refused("y", &[]).says(&[limit]);
    }
    let nested = format!("{}a{}", "abs(".repeat(5000), ")".repeat(5000));
    Desk::with(csv(&product(20))).ends(2, &["fit", "data.csv", "--target", "y", "--fixed", &nested]).says(&["nested"]);
}

#[test]
fn damaged_and_newer_models_get_one_sentence() {
    let desk = Desk::fitted();
    let model = desk.read("model.json");
    let cases = [
        (model[..model.len() / 2].to_owned(), "damaged"),
        (model.replacen("\"format\":3", "\"format\":4", 1), "newer format 4"),
        (model.replace("\"mul\"", "\"tanh\""), "`tanh`"),
        (csv(&houses()), "not a featsmith model"),
    ];
    for (content, cause) in cases {
        desk.write("bad.json", content);
        assert_eq!(desk.ends(1, &["show", "bad.json"]).says(&["bad.json", cause]).err.lines().count(), 1);
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let desk = Desk::fitted();
    let before = [desk.read("data.csv"), desk.read("model.json")];
    for line in [
        "fit data.csv --target price --out ./data.csv",
        "fit data.csv --target price --report data.csv",
        "fit data.csv --target price --out both --report both",
        "predict model.json data.csv --out data.csv",
        "transform model.json data.csv --out model.json",
        "export model.json --to sql --out model.json",
    ] {
        desk.ends(2, &line.split(' ').collect::<Vec<_>>()).says(&["would overwrite"]);
    }
    assert_eq!([desk.read("data.csv"), desk.read("model.json")], before);
}

#[test]
fn what_would_fail_after_the_search_fails_before_it() {
    let desk = Desk::with(csv(&product(50)));
    desk.write("other.csv", "a,b\n1,2\n");
    for (flag, path, cause) in [
        ("--out", "absent/model.json", "cannot write absent/model.json"),
        ("--out", ".", "cannot write"),
        ("--report", "absent/report.html", "cannot write"),
        ("--test", "absent.csv", "cannot read absent.csv"),
        ("--test", "other.csv", "no column `y`"),
    ] {
        // After a search there would be a result on standard output.
        assert_eq!(desk.refused("y", &[flag, path]).says(&[cause]).out, "");
    }
}

#[test]
fn a_fault_in_the_test_file_keeps_the_model() {
    let desk = Desk::with(csv(&houses()));
    desk.write("test.csv", csv(&with_cell(houses(), 3, 0, "oops")));
    let flags = [&NO_SEARCH[..], &["--test", "test.csv", "--out", "model.json"]].concat();
    assert!(desk.refused("price", &flags).says(&["test.csv, line 4"]).out.contains("cost * area"));
    desk.run(&["show", "model.json"]);
}

#[test]
fn a_late_fault_leaves_the_old_output_and_no_draft() {
    let desk = Desk::with(csv(&product(50)));
    desk.fit("y", &["--effort", "0", "--fixed", "a * b"]);
    desk.write("out.csv", "old");
    desk.write("new.csv", two_blocks("oops"));
    desk.ends(1, &["predict", "model.json", "new.csv", "--out", "out.csv"]).says(&["line 1201"]);
    assert_eq!(desk.read("out.csv"), "old");
    assert_eq!(desk.files(), ["data.csv", "model.json", "new.csv", "out.csv"]);
}

#[test]
fn a_closed_pipe_is_success() {
    let desk = Desk::fitted();
    for args in [&["transform", "model.json", "data.csv"][..], &["show", "model.json"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = desk.command(args).stdout(writer).output().unwrap();
        assert!(run.status.success() && run.stderr.is_empty(), "{run:?}");
    }
}

#[test]
fn a_time_limit_keeps_the_best_model_so_far() {
    let desk = Desk::with(csv(&table("a|b|y", 400, |row| {
        format!("{}|{}|{}", uniform(row, 0), uniform(row, 1), uniform(row, 2))
    })));
    let endless = ["--method", "few", "--generations", "100000000", "--max-stall", "100000000", "--max-time", "0.2"];
    assert_eq!(desk.fit("y", &endless).says(&["time limit"]).json()["stopped"], "time_limit");
    assert_eq!(desk.predict("a,b\n1,1\n", &[]).numbers().len(), 1);
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_the_best_model_so_far() {
    let desk = Desk::with(csv(&product(400)));
    let line = "fit data.csv --target y --out model.json --threads 1 --method few --generations 100000000 \
                --max-stall 100000000 --max-time 120";
    let mut command = desk.command(&line.split_whitespace().collect::<Vec<_>>());
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("progress")));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).assert().success();
    assert!(lines.collect::<String>().contains("interrupted"));
    assert!(child.wait().unwrap().success());
    assert_eq!(desk.run(&["show", "model.json", "--json"]).json()["stopped"], "interrupted");
    assert_eq!(desk.predict("a,b\n1,1\n", &[]).numbers().len(), 1);
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_link_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::fitted();
    desk.write("real.csv", "old");
    fs::set_permissions(desk.path("real.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.csv", desk.path("link.csv")).unwrap();
    desk.run(&["predict", "model.json", "data.csv", "--out", "link.csv"]);
    assert!(desk.path("link.csv").is_symlink() && desk.read("real.csv").starts_with("prediction\n"));
    assert_eq!(fs::metadata(desk.path("real.csv")).unwrap().permissions().mode() & 0o777, 0o640);
}
