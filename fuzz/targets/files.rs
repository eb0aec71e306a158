//! Files for the table target: its input packed as its first line asks, and seeds in Parquet.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use featsmith_io::Source;
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(*name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn xlsx(sheet: &[u8]) -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        format!(r#"<Relationships><Relationship Id="a" Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>"#)
    };
    let workbook = format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets><sheet name="s" r:id="a"/></sheets></workbook>"#);
    zip(&[
        ("[Content_Types].xml", b"<Types/>"),
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", workbook.as_bytes()),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/s.xml").as_bytes()),
        ("xl/styles.xml", br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#),
        ("xl/worksheets/s.xml", sheet),
    ])
}

/// The input as a file, or as parts within `folder`.
pub fn source(bytes: &[u8], folder: &Path) -> Source {
    let (kind, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let packed = match kind {
        b"xlsx\n" => xlsx(rest),
        b"ods\n" => zip(&[
            ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
            ("META-INF/manifest.xml", b"<manifest:manifest/>"),
            ("content.xml", rest),
        ]),
        b"zip\n" => zip(&[("README", b""), ("table", rest)]),
        b"gzip\n" => {
            let mut packer = GzEncoder::new(Vec::new(), Default::default());
            packer.write_all(rest).unwrap();
            [packer.finish().unwrap(), vec![0; 8]].concat()
        }
        b"folder\n" => {
            for (key, content) in [("parts/key=1", rest), ("parts/key=2", &parquet(false))] {
                fs::create_dir_all(folder.join(key)).unwrap();
                fs::write(folder.join(key).join("part.parquet"), content).unwrap();
            }
            return Source::open(&folder.join("parts")).unwrap();
        }
        _ => bytes.to_vec(),
    };
    Source::from_bytes("input", &packed)
}

/// The model's columns in unusual types, and some that it only copies. The other kind has newer encodings.
fn parquet(is_plain: bool) -> Vec<u8> {
    let columns: [(&str, ArrayRef); 10] = [
        ("a", Arc::new(Float32Array::from(vec![Some(1.5), None, Some(-2.0)]))),
        ("b", Arc::new(UInt64Array::from(vec![0, 2, u64::MAX]))),
        ("unit price", Arc::new(Decimal128Array::from(vec![1999, -5, 100]).with_precision_and_scale(30, 2).unwrap())),
        ("city", Arc::new(DictionaryArray::<Int8Type>::from_iter([Some("Rome"), None, Some("温度")]))),
        ("flag", Arc::new(BooleanArray::from(vec![true, false, true]))),
        ("sold", Arc::new(TimestampSecondArray::from(vec![0, 1 << 30, -1]).with_timezone("Europe/Rome"))),
        ("y", Arc::new(DurationMillisecondArray::from(vec![1, 2500, -3]))),
        ("clock", Arc::new(Time64MicrosecondArray::from(vec![0, 5, 1 << 30]))),
        ("bytes", Arc::new(BinaryArray::from(vec![&b"\xff"[..], b"", b"ab"]))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), None, Some([None])]))),
    ];
    let (batch, properties) = (RecordBatch::try_from_iter(columns).unwrap(), WriterProperties::builder());
    let properties = match is_plain {
        true => properties.set_max_row_group_row_count(Some(2)),
        false => properties
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_dictionary_enabled(false)
            .set_compression(Compression::SNAPPY),
    };
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn write_seeds() {
    let Some(folder) = std::env::var_os("TABLE_SEEDS").map(PathBuf::from) else { return };
    let parts = [&b"folder\n"[..], &parquet(true)].concat();
    for (name, content) in [("plain.parquet", parquet(true)), ("packed.parquet", parquet(false)), ("parts", parts)] {
        fs::write(folder.join(name), content).unwrap();
    }
}
