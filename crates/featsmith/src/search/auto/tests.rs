//! The gate, the price, the sample and each proposer on their own.

use super::findings::{Findings, Votes};
use super::plan::Plan;
use super::procedure::{self, Role};
use super::propose::{ClosedForms, Columns, PairProposer, Proposer, Quantities, RuleProposer, Screen, Slopes};
use super::sample::Sample;
use super::selection::Selection;
use super::sharing::SharedForms;
use crate::control::Watch;
use crate::effect::Form;
use crate::formula::Formula;
use crate::options::{AutoOptions, FitContext, Options};
use crate::random::{normal, stream};
use crate::search::dated::Dated;
use crate::search::problem::Problem;
use crate::search::rows::{CountedRows, Training};
use crate::table::{Cells, Column, SECONDS_PER_DAY, Table, all_rows};

const ROWS: usize = 2000;

/// Positive `water` and `cement`, signed `x1` and `x2`, and a `kind` of three levels.
fn problem(target: impl Fn(&[f64], f64) -> f64) -> Problem {
    let mut rng = stream(1, &[]);
    let mut row = |row: usize| {
        let mut draw = || normal(&mut rng);
        [(0.3 * draw()).exp(), 50.0 * (0.3 * draw()).exp(), draw(), draw(), (row % 3) as f64, draw()]
    };
    let rows: Vec<[f64; 6]> = (0..ROWS).map(&mut row).collect();
    let column = |(at, name): (usize, &str)| Column::numbers(name, rows.iter().map(|row| row[at]).collect());
    let table = Table::new(["water", "cement", "x1", "x2", "kind"].into_iter().enumerate().map(column).collect(), ROWS)
        .unwrap();
    let target = Column::numbers("y", rows.iter().map(|row| target(row, row[5])).collect());
    let training = Training::new(&table, &target);
    let options = Options { categorical: vec!["kind".to_owned()], ..Options::default() };
    Problem::new(training, all_rows(ROWS), &options, &FitContext::default(), None, &Watch::default()).unwrap()
}

fn form(text: &str, problem: &Problem) -> Form {
    Form::read(&Formula::parse_with_blanks(text, &problem.schema).unwrap(), &problem.schema, &problem.data).unwrap()
}

/// The features after `work` on a selection that has been offered the single columns.
fn selected(problem: &Problem, work: impl FnOnce(&mut Selection, &Plan, &Screen)) -> Vec<String> {
    let (plan, watch, rng) =
        (Plan::new(problem, &AutoOptions::default()).unwrap(), Watch::default(), &mut stream(0, &[]));
    let sample = Sample::draw(problem, &problem.objective, &all_rows(ROWS), ROWS, rng);
    let screen = Screen::new(&sample.data, &problem.schema, ROWS);
    let mut selection = Selection::new(&plan, &sample, &screen, 0, &watch);
    selection.grow(&mut [&mut Columns { is_thorough: true }], rng);
    work(&mut selection, &plan, &screen);
    crate::effect::parts(&selection.model, &plan.problem.schema, &sample.data, |_| crate::effect::ShapePrices::LEAST)
        .iter()
        .map(|part| part.formula.text(&problem.schema))
        .collect()
}

fn grown(selection: &mut Selection, proposer: &mut dyn Proposer) {
    let rng = &mut stream(2, &[]);
    (0..2).for_each(|_| _ = selection.grow_by(1, &mut [proposer], rng));
    selection.swap(&[proposer], |_| true, rng);
    selection.prune(40);
}

#[test]
fn each_proposer_finds_its_own_kind_and_the_columns_then_go() {
    let ratio = problem(|x, noise| (150.0 * x[0] / x[1]).sin() + 0.05 * noise);
    let found = selected(&ratio, |selection, plan, screen| grown(selection, &mut Quantities::new(plan, &screen.data)));
    assert!(found == ["curve(water / cement)"] || found == ["curve(cement / water)"], "{found:?}");
    let twist = problem(|x, noise| (x[2] * x[3]).tanh() + 0.1 * noise);
    assert_eq!(selected(&twist, |selection, _, _| grown(selection, &mut PairProposer)), ["surface(x1, x2)"]);
    let slopes = problem(|x, noise| x[0] * (1.0 + x[4]) + 0.05 * noise);
    assert_eq!(selected(&slopes, |selection, _, _| grown(selection, &mut Slopes)), ["water * lookup(kind)"]);
    let rule = problem(|x, noise| f64::from(x[2] > 0.5 && x[4] == 1.0) + 0.05 * noise);
    let found = selected(&rule, |selection, _, _| grown(selection, &mut RuleProposer::default()));
    assert!(
        found.len() == 1 && found[0].starts_with("and(x1 > 0.5") && found[0].ends_with("kind == \"1\")"),
        "{found:?}"
    );
}

#[test]
fn a_curve_takes_the_name_of_a_closed_form_only_where_one_fits() {
    let problem = problem(|x, noise| 3.0 * x[1].ln() + x[2] + (3.0 * x[3]).sin() + 0.1 * noise);
    let mut found = selected(&problem, |selection, _, _| grown(selection, &mut ClosedForms { explained: 0.0 }));
    found.sort();
    assert_eq!(found, ["curve(x2)", "log(cement)", "x1"]);
}

#[test]
fn the_gate_refuses_what_leans_on_a_guard_or_is_not_allowed() {
    let problem = problem(|x, _| x[0]);
    let admits = |text: &str, settings: AutoOptions| {
        Plan::new(&problem, &settings).unwrap().constraints.admit(&form(text, &problem), &problem.data)
    };
    for text in ["log(x1)", "sqrt(x1)", "curve(water / (kind == \"1\"))", "xor(x1, x2 > 0)"] {
        assert!(!admits(text, AutoOptions::default()), "{text}");
    }
    for text in ["log(abs(x1))", "curve(water / cement)", "surface(x1, kind)", "water * lookup(kind)"] {
        assert!(admits(text, AutoOptions::default()), "{text}");
        assert!(
            !admits(text, AutoOptions { operators: vec!["smooth".to_owned()], ..AutoOptions::default() }),
            "{text}"
        );
        assert!(!admits(text, AutoOptions { max_complexity: 2, ..AutoOptions::default() }), "{text}");
    }
}

#[test]
fn what_is_harder_to_read_costs_more() {
    let problem = problem(|x, noise| x[0] + 0.3 * noise);
    selected(&problem, |selection, _, _| {
        let price = |text: &str| selection.prices().of(&form(text, &problem));
        let rising = ["curve(x1)", "curve(x1 + x2)", "curve(x1 + water)", "surface(x1 + water, x2)"];
        assert!(rising.map(price).is_sorted_by(|a, b| a < b), "{:?}", rising.map(price));
        assert_eq!(price("x1"), price("curve(x1)"));
        assert!(price("x1 > 0") > price("curve(x1)"));
    });
}

fn findings(texts: &[&str], problem: &Problem) -> Findings {
    Findings { forms: vec![texts.iter().map(|text| form(text, problem)).collect()], ..Findings::default() }
}

#[test]
fn findings_come_in_the_order_of_how_many_searches_chose_their_columns() {
    let problem = problem(|x, noise| x[0] + 0.3 * noise);
    let all = [&["curve(x2)", "x1", "curve(x1)"][..], &["x1", "surface(x1, x2)"], &["x1", "x2"], &[], &[]];
    let all = all.map(|texts| findings(texts, &problem));
    let expected = [&["x1", "curve(x1)"][..], &["curve(x2)", "x2"], &["surface(x1, x2)"]];
    let expected = expected.map(|texts| findings(texts, &problem).forms.remove(0));
    let votes = Votes::new(&all.each_ref(), 0);
    assert_eq!(votes.tiers(), expected.each_ref().map(|tier| tier.iter().collect::<Vec<_>>()));
    let support = |text: &str| votes.support(&form(text, &problem), 0.4);
    assert_eq!(["log(abs(x1))", "x1 > 0", "x2", "water"].map(support), [1.5, 1.0, 1.0, 1.0]);
}

#[test]
fn the_classes_that_use_a_form_are_counted() {
    let problem = problem(|x, _| x[0]);
    let [common, lone, unused] = ["curve(x1)", "curve(x2)", "water"].map(|text| form(text, &problem));
    let mut shared = SharedForms::default();
    shared.add([&lone, &common].into_iter());
    shared.add([&common, &unused].into_iter());
    shared.remove([&unused].into_iter());
    assert_eq!([&common, &lone, &unused].map(|form| shared.users(form)), [2, 1, 0]);
    assert_eq!(shared.commonest(3), [common, lone]);
}

#[test]
fn the_final_search_joins_what_different_searches_found_and_leaves_their_noise() {
    let problem = problem(|x, noise| (150.0 * x[0] / x[1]).sin() + (3.0 * x[2]).sin() + 0.1 * noise);
    let all = [&["curve(water / cement)", "curve(x2)"][..], &["curve(x1)", "surface(x2, kind)"], &["curve(x1)"]];
    let all = all.map(|texts| findings(texts, &problem));
    let mut plan = Plan::new(&problem, &AutoOptions::default()).unwrap();
    // The search for a law may find the very formula, which would hide what the findings gave.
    plan.config.nearly_exact = 1.0;
    let role = Role::Final(&all.each_ref());
    let model =
        procedure::run(&plan, &problem.objective, &all_rows(ROWS), role, &mut stream(0, &[]), &Watch::default());
    let mut found: Vec<String> =
        model.unwrap().features().iter().map(|feature| feature.formula.text(&problem.schema)).collect();
    found.sort();
    assert_eq!(found, ["curve(water / cement)", "curve(x1)"]);
}

#[test]
fn a_student_keeps_only_a_share_of_its_teachers_residual() {
    let problem = problem(|x, noise| x[0] + noise);
    let sample = Sample::draw(&problem, &problem.objective, &all_rows(ROWS), ROWS, &mut stream(0, &[]));
    let taught = sample.taught(&problem, &[2.0; ROWS], 0.25);
    let mut pairs = sample.response.values.column(0).iter().zip(taught.response.values.column(0));
    assert!(pairs.all(|(response, taught)| (1.5 + 0.25 * response - taught).abs() < 1e-12));
}

#[test]
fn a_sample_keeps_every_rare_row_and_weights_undo_that() {
    let problem = problem(|_, noise| f64::from(noise > 2.0));
    let rare = problem.target.column(1).iter().sum::<f64>();
    let sample = Sample::draw(&problem, &problem.objective, &all_rows(ROWS), 300, &mut stream(0, &[]));
    let (responses, weights) = (sample.response.values.column(0), sample.response.weights.as_deref());
    assert_eq!((sample.rows.len(), responses.iter().sum::<f64>()), (300, rare));
    assert!((crate::table::stats::mean(responses, weights) - rare / ROWS as f64).abs() < 1e-12);
}

#[test]
fn a_fold_may_not_read_a_lag_that_only_later_rows_asked_for() {
    let days = 1200;
    let rng = &mut stream(0, &[]);
    let mut values: Vec<f64> = (0..days).map(|_| normal(rng)).collect();
    for day in 800..days {
        values[day] += 0.9 * values[day - 17];
    }
    let seconds: Vec<f64> = (0..days).map(|day| day as f64 * SECONDS_PER_DAY).collect();
    let table = Table::new(vec![Column { name: "at".to_owned(), cells: Cells::Times(seconds.into()) }], days).unwrap();
    let target = Column::numbers("y", values);
    let training = Training::new(&table, &target);
    let options = Options { time: Some("at".to_owned()), ..Options::default() };
    let watch = Watch::default();
    let dated = Dated::new(training, &options, &FitContext::default(), &watch).unwrap().unwrap();
    let training = dated.training(training);
    let rows = CountedRows::new(training, false).unwrap().all(0);
    let problem = Problem::new(training, rows, &dated.options, &dated.context, None, &watch).unwrap();

    let plan = Plan::new(&problem, &AutoOptions::default()).unwrap();
    let lag = form(r#"lag(y, "17d")"#, &problem);
    let plans = [plan.of_fold(0), plan.of_fold(4), plan];
    assert_eq!(plans.map(|plan| plan.admits(&lag, &problem.data)), [false, true, true]);
}
