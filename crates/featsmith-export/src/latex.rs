//! Formulas and whole models as LaTeX. Only `amsmath` is needed.

use featsmith::formula::{Formula, Lookup, LookupKind, Node, Op, Spline, TokenSum};
use featsmith::learner::Fitted;
use featsmith::learner::tree::{Branch, Tree};
use featsmith::linear::Linear;
use featsmith::model::{Blend, Model, Source};
use featsmith::objective::Link;
use featsmith::table::{Origin, Schema, TimePart, date_text, number_text};

use crate::Export;
use crate::text::{Binding, Piece, one_line};

/// A table goes on in a new one after this many rows, so that a page can break.
const ROWS_IN_A_TABLE: usize = 40;
const TERMS_IN_A_LINE: usize = 3;

/// The user's text, for text mode.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        '≥' => "$\\ge$".to_owned(),
        '≤' => "$\\le$".to_owned(),
        // After the end of a table's row, these would be read as part of it.
        '[' | '*' => format!("{{{c}}}"),
        c => c.to_string(),
    };
    one_line(text).chars().map(escape).collect()
}

fn text(words: &str) -> String {
    format!("\\text{{{}}}", escaped(words))
}

fn number(value: f64) -> String {
    match number_text(value).split_once('e') {
        Some((digits, exponent)) => format!("{digits} \\times 10^{{{exponent}}}"),
        None => number_text(value),
    }
}

fn function(name: &str, arguments: &[String]) -> String {
    format!("\\operatorname{{{name}}}\\left({}\\right)", arguments.join(", "))
}

fn variable(variable: u32, schema: &Schema) -> String {
    let column = text(&schema.column_of(variable).name);
    match schema.origin(variable) {
        Origin::Given(_) | Origin::Tokens(_) | Origin::Past(..) | Origin::Related(..) => column,
        Origin::DatePart(_, TimePart::DaysSince(start)) => function("days", &[column, text(&date_text(start))]),
        Origin::DatePart(_, part) => function(part.name(), &[column]),
    }
}

fn lookup(lookup: &Lookup, schema: &Schema) -> String {
    let axes = lookup.axes.iter().map(|axis| axis.variable);
    let (name, of) = match lookup.kind {
        LookupKind::Effect | LookupKind::Rule => ("lookup", None),
        LookupKind::Frequency => ("frequency", None),
        LookupKind::GroupMean(of) => ("group\\_mean", Some(of)),
    };
    function(name, &of.into_iter().chain(axes).map(|id| variable(id, schema)).collect::<Vec<_>>())
}

fn at_least(piece: &Piece, needed: Binding) -> String {
    if piece.binding >= needed { piece.text.clone() } else { format!("\\left({}\\right)", piece.text) }
}

/// What follows a sign, and so cannot start with one.
fn operand(piece: &Piece) -> String {
    at_least(piece, if piece.text.starts_with('-') { Binding::Atom } else { Binding::Product })
}

/// 1 where the condition holds.
fn indicator(left: &str, sign: &str, right: &str) -> Piece {
    Piece::new(format!("\\left[{left} {sign} {right}\\right]"), Binding::Atom)
}

/// A power or a fraction binds as [`Binding::Negation`]: it is a factor, but no base.
fn operator(op: Op, arguments: &[Piece]) -> Piece {
    let a = &arguments[0];
    let b = &arguments[arguments.len() - 1];
    let size = format!("\\left|{}\\right|", a.text);
    let power = |base: &str, exponent: &str| Piece::new(format!("{base}^{{{exponent}}}"), Binding::Negation);
    let call = |name: &str| {
        Piece::new(function(name, &arguments.iter().map(|a| a.text.clone()).collect::<Vec<_>>()), Binding::Atom)
    };
    match op {
        Op::Add => Piece::new(format!("{} + {}", a.text, operand(b)), Binding::Sum),
        Op::Sub => Piece::new(format!("{} - {}", a.text, operand(b)), Binding::Sum),
        Op::Mul if a.text == "-1" => Piece::new(format!("-{}", operand(b)), Binding::Product),
        Op::Mul => Piece::new(format!("{} \\cdot {}", at_least(a, Binding::Product), operand(b)), Binding::Product),
        Op::Div | Op::ProtectedDiv => Piece::new(format!("\\frac{{{}}}{{{}}}", a.text, b.text), Binding::Negation),
        Op::Square => power(&at_least(a, Binding::Atom), "2"),
        Op::Cube => power(&at_least(a, Binding::Atom), "3"),
        Op::Sqrt => Piece::new(format!("\\sqrt{{{}}}", a.text), Binding::Negation),
        Op::Pow => power(&at_least(a, Binding::Atom), &b.text),
        Op::Log => Piece::new(format!("\\ln\\left({}\\right)", a.text), Binding::Negation),
        Op::ProtectedSqrt => Piece::new(format!("\\sqrt{{{size}}}"), Binding::Negation),
        Op::ProtectedPow => power(&size, &b.text),
        Op::ProtectedLog => Piece::new(format!("\\ln{size}"), Binding::Negation),
        Op::Abs => Piece::new(size, Binding::Atom),
        Op::Hinge => Piece::new(function("max", &[a.text.clone(), "0".to_owned()]), Binding::Atom),
        Op::Bump => Piece::new(function("exp", &[format!("-{}^{{2}}", at_least(a, Binding::Atom))]), Binding::Atom),
        Op::Step => indicator(&a.text, ">", "0"),
        Op::Lt => indicator(&a.text, "<", &b.text),
        Op::Gt => indicator(&a.text, ">", &b.text),
        Op::Exp | Op::Sin | Op::Cos | Op::Min | Op::Max | Op::Sigmoid => call(op.name()),
        Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => call(op.name()),
    }
}

/// A formula as LaTeX mathematics, without the signs that open and close it.
pub fn latex(formula: &Formula, schema: &Schema) -> String {
    let piece = formula.fold(|node, arguments: Vec<Piece>| match node {
        Node::Const(value) => {
            let text = number(*value);
            let binding = if text.contains(['-', '^']) { Binding::Product } else { Binding::Atom };
            Piece::new(text, binding)
        }
        Node::Var(id) => Piece::new(variable(*id, schema), Binding::Atom),
        Node::IsMissing(id) => Piece::new(function("missing", &[text(&schema.column_of(*id).name)]), Binding::Atom),
        Node::IsSpecial(id, value) | Node::Equals(id, value) => {
            let level = schema.variable(*id).levels().map(|levels| text(&levels[*value as usize]));
            indicator(&variable(*id, schema), "=", &level.unwrap_or_else(|| number(*value)))
        }
        Node::Tokens(sum) => {
            Piece::new(function(sum.vocabulary(schema).kind.name(), &[variable(sum.variable, schema)]), Binding::Atom)
        }
        Node::Lookup(table) => Piece::new(lookup(table, schema), Binding::Atom),
        Node::Spline(spline) => {
            let sides: Vec<String> = spline.sides.iter().map(|side| latex(&side.argument(), schema)).collect();
            Piece::new(function(spline.name(), &sides), Binding::Atom)
        }
        Node::Op(op) => operator(*op, &arguments),
    });
    piece.text
}

fn equations(lines: &[String]) -> String {
    format!("\\begin{{align*}}\n  {}\n\\end{{align*}}\n", lines.join(" \\\\\n  "))
}

fn table(head: &[String], rows: &[Vec<String>]) -> String {
    let line = |cells: &[String]| format!("  {} \\\\\n", cells.join(" & "));
    let part = |rows: &[Vec<String>]| {
        let columns = "l".repeat(head.len());
        let body = rows.iter().map(|row| line(row)).collect::<String>();
        let table = format!("\\begin{{tabular}}{{{columns}}}\n{}  \\hline\n{body}\\end{{tabular}}", line(head));
        format!("\\begin{{center}}\n{table}\n\\end{{center}}\n")
    };
    rows.chunks(ROWS_IN_A_TABLE).map(part).collect()
}

fn math(text: impl AsRef<str>) -> String {
    format!("${}$", text.as_ref())
}

/// The features, the learner, the tables and the constants of the guards, to be included in a document.
pub fn export(model: &Model) -> Export {
    let mut parts = vec![format!("% A featsmith model of {}. It needs amsmath.\n", escaped(&model.target.name))];
    let features = (1..).zip(model.features());
    let mut lines: Vec<_> =
        features.map(|(i, f)| format!("f_{{{i}}} &= {}", latex(&f.formula, &model.schema))).collect();
    if let Some(score) = &model.representation.score {
        lines.extend(sums(score, "u", |feature| format!("f_{{{}}}", feature + 1)));
    }
    lines.extend(model.stated_linear().map(|linear| equation(model, &linear)).unwrap_or_default());
    let exported_blend = model.blend.as_ref().filter(|_| matches!(model.learner, Some(Fitted::Tree(_))));
    if let Some(blend) = exported_blend {
        lines.extend(sums(&blend.readable, "s", |feature| format!("f_{{{}}}", feature + 1)));
    }
    if !lines.is_empty() {
        parts.push(equations(&lines));
    }
    if let Some(Fitted::Tree(tree)) = &model.learner {
        parts.push(branches(model, tree));
        parts.extend(exported_blend.map(|blend| weighing(blend, model.options.clip)));
        parts.extend(model.options.offset.as_ref().map(|name| format!("That is added to {}.\n", escaped(name))));
        parts.extend(model.options.exposure.as_ref().map(|name| format!("That is multiplied by {}.\n", escaped(name))));
    }
    parts.extend(crate::omission(model).map(|note| escaped(&note) + "\n"));
    parts.extend(classes(model));
    parts.extend(model.representation.formulas(true).flat_map(Formula::lookups).map(|l| cells(l, &model.schema)));
    for (rank, feature) in (1..).zip(model.features()) {
        parts.extend(feature.formula.splines().map(|spline| knots(spline, rank, model)));
        parts.extend(feature.formula.token_sum().map(|sum| tokens(sum, rank, &model.schema)));
    }
    parts.extend(model.stated_clamp().map(|(low, high)| {
        format!("The sum, before any offset, is clipped to $[{}, {}]$.\n", number(low), number(high))
    }));
    parts.push(guards(model));
    Export::text(parts.join("\n"))
}

fn input(model: &Model, input: usize) -> String {
    match &model.representation.inputs[input].source {
        Source::Raw(formula) => latex(formula, &model.schema),
        Source::Feature(feature) => format!("f_{{{}}}", feature + 1),
        Source::Score(output) => format!("u_{{{}}}", output + 1),
    }
}

fn sums(linear: &Linear, name: &str, input: impl Fn(usize) -> String) -> Vec<String> {
    let sum = |(output, intercept): (usize, &f64)| {
        let terms = linear.terms.iter().filter(|term| term.output == output).map(|term| {
            format!(
                " {} {} \\cdot {}",
                if term.coef < 0.0 { '-' } else { '+' },
                number(term.coef.abs()),
                input(term.input)
            )
        });
        let terms: Vec<String> = [number(*intercept)].into_iter().chain(terms).collect();
        let lines: Vec<String> = terms.chunks(TERMS_IN_A_LINE).map(<[String]>::concat).collect();
        let name = if linear.link == Link::Softmax || name == "u" {
            format!("{name}_{{{}}}", output + 1)
        } else {
            name.to_owned()
        };
        format!("{name} &= {}", lines.join(" \\\\\n  &\\quad"))
    };
    linear.intercepts.iter().enumerate().map(sum).collect()
}

fn equation(model: &Model, linear: &Linear) -> Vec<String> {
    let target = format!("\\widehat{{{}}}", text(&model.target.name));
    let options = &model.options;
    let exposure = options.exposure.as_ref().map_or(String::new(), |name| format!("{} \\cdot ", text(name)));
    let predictor = |name: &str| {
        let mut lines = sums(linear, name, |at| input(model, at));
        lines[0].extend(options.offset.as_ref().map(|name| format!(" {} {}", model.offset_operator(), text(name))));
        lines
    };
    let link = match linear.link {
        Link::Identity if exposure.is_empty() => return predictor(&target),
        Link::Identity => format!("{target} &= {exposure}s"),
        Link::Log => format!("{target} &= {exposure}\\exp\\left(\\min(s, {})\\right)", Link::MAX_LOG),
        Link::Logistic => {
            let positive = format!("p_{{{}}}", 1 + model.positive());
            let other = 2 - model.positive();
            format!("{positive} &= \\frac{{1}}{{1 + e^{{-s}}}}, \\qquad p_{{{other}}} = 1 - {positive}")
        }
        Link::Softmax => "p_{k} &= \\frac{e^{s_{k}}}{\\sum_{j} e^{s_{j}}}".to_owned(),
    };
    predictor("s").into_iter().chain([link]).collect()
}

/// How a tree's leaf and the readable model's sum make a prediction.
fn weighing(blend: &Blend, clip: bool) -> String {
    let readable = match blend.readable.link {
        Link::Identity => "s",
        Link::Log => "e^{s}",
        Link::Logistic => "\\left(\\frac{1}{1 + e^{s}}, \\frac{1}{1 + e^{-s}}\\right)",
        Link::Softmax => "\\operatorname{softmax}(s)",
    };
    let [of_leaf, rest] = [blend.learner_share, 1.0 - blend.learner_share].map(number);
    let clipped = match blend.limits.in_force(clip) {
        Some((low, high)) => format!(", where $s$ is clipped to $[{}, {}]$", number(low), number(high)),
        None => String::new(),
    };
    format!("The prediction is ${of_leaf}$ times the leaf plus ${rest}$ times ${readable}${clipped}.\n")
}

fn branches(model: &Model, tree: &Tree) -> String {
    let row = |(at, branch): (usize, &Branch)| {
        let rule = match branch {
            Branch::Split { input: at, threshold, left, right } => {
                format!(
                    "go to {} if ${} \\le {}$, else to {}",
                    left + 1,
                    input(model, *at),
                    number(*threshold),
                    right + 1
                )
            }
            Branch::Leaf(answer) if answer.len() == 1 => format!("predict ${}$", number(answer[0])),
            Branch::Leaf(answer) => {
                format!("$p = ({})$", answer.iter().map(|&p| number(p)).collect::<Vec<_>>().join(", "))
            }
        };
        vec![(at + 1).to_string(), rule]
    };
    table(&["Node".to_owned(), "Rule".to_owned()], &tree.branches.iter().enumerate().map(row).collect::<Vec<_>>())
}

fn classes(model: &Model) -> Option<String> {
    let classes = &model.target.classes;
    if model.target.task().is_regression() || crate::omission(model).is_some() {
        return None;
    }
    let decision = model.decision().ok()?;
    let names: Vec<String> =
        (1..).zip(classes).map(|(k, class)| format!("$p_{{{k}}}$ for {}", escaped(class))).collect();
    let rule = match (decision.threshold, decision.positive) {
        (Some(threshold), k) => {
            format!("{} is predicted where $p_{{{}}} \\ge {}$", escaped(&classes[k]), k + 1, number(threshold))
        }
        (None, _) => "the likeliest class is predicted".to_owned(),
    };
    Some(format!("The probabilities are {}; {rule}.\n", names.join(", ")))
}

fn cells(of: &Lookup, schema: &Schema) -> String {
    let axes = of.axes.iter().map(|axis| variable(axis.variable, schema));
    let head: Vec<String> = axes.chain([lookup(of, schema)]).map(math).collect();
    let rows = of.cells.iter().map(|cell| {
        let labels = of.axes.iter().zip(of.positions(cell.key)).map(|(axis, at)| escaped(&axis.label(at, schema)));
        labels.chain([math(number(cell.value))]).collect()
    });
    let otherwise = vec![format!("\\multicolumn{{{}}}{{l}}{{otherwise}}", of.axes.len()), math(number(of.prior))];
    table(&head, &rows.chain([otherwise]).collect::<Vec<_>>())
}

fn patches(bands: &Spline, rank: usize, schema: &Schema) -> String {
    let sides: Vec<String> = bands.sides.iter().map(|side| math(latex(&side.argument(), schema))).collect();
    let row = |(patch, value): (usize, f64)| {
        vec![escaped(&bands.patch_labels(patch, schema).join(", ")), math(number(value))]
    };
    let rows: Vec<Vec<String>> = bands.patch_values().into_iter().enumerate().map(row).collect();
    format!("$f_{{{rank}}}$ has the value of the first line that holds a row.\n")
        + &table(&[sides.join(", "), bands.name().to_owned()], &rows)
}

fn tokens(sum: &TokenSum, rank: usize, schema: &Schema) -> String {
    let vocabulary = sum.vocabulary(schema);
    let row = |token: usize| vec![escaped(&vocabulary.tokens[token]), math(number(sum.values[token]))];
    let rows: Vec<Vec<String>> = sum.strongest().into_iter().map(row).collect();
    format!("$f_{{{rank}}}$ adds up the values of the tokens that a row has.\n")
        + &table(&["token".to_owned(), vocabulary.kind.name().to_owned()], &rows)
}

fn knots(spline: &Spline, rank: usize, model: &Model) -> String {
    if spline.is_banded() {
        return patches(spline, rank, &model.schema);
    }
    let sides = spline.sides.iter().map(|side| math(latex(&side.argument(), &model.schema)));
    let row = |(at, &value): (usize, &f64)| {
        spline.labels(at, &model.schema).iter().map(|label| escaped(label)).chain([math(number(value))]).collect()
    };
    let name = spline.name();
    let beyond = if model.options.clip || spline.is_level { "is level" } else { "goes on straight" };
    let head: Vec<String> = sides.chain([name.to_owned()]).collect();
    format!("The {name} of $f_{{{rank}}}$ is straight between these knots, and {beyond} beyond them.\n")
        + &table(&head, &spline.values.iter().enumerate().map(row).collect::<Vec<_>>())
}

fn guards(model: &Model) -> String {
    let schema = &model.schema;
    let numbers = model.representation.formulas(true).flat_map(Formula::nodes).filter_map(|node| match node {
        Node::Var(id) | Node::Equals(id, _) => Some(*id),
        _ => None,
    });
    let medians = numbers.collect::<std::collections::BTreeSet<u32>>().into_iter().filter_map(|id| {
        let specials: Vec<String> = schema.special_values(id).iter().map(|&value| math(number(value))).collect();
        Some(vec![math(variable(id, schema)), math(number(schema.variable(id).median()?)), specials.join(", ")])
    });
    let features = (1..).zip(model.features()).map(|(i, feature)| {
        let limits = if model.options.clip { feature.limits } else { None };
        let limits = limits.map_or_else(String::new, |(low, high)| format!("$[{}, {}]$", number(low), number(high)));
        let (least, greatest) = feature.ends();
        let ends = format!("${}$, ${}$", number(least), number(greatest));
        vec![format!("$f_{{{i}}}$"), escaped(&feature.name), math(number(feature.median)), ends, limits]
    });
    let within = |&(id, (low, high)): &(u32, (f64, f64))| {
        vec![math(variable(id, schema)), format!("$[{}, {}]$", number(low), number(high))]
    };
    let words = |words: &[&str]| -> Vec<String> { words.iter().map(|&word| word.to_owned()).collect() };
    [
        "$[\\,\\cdot\\,]$ is 1 where its condition holds, and otherwise 0; logic takes a positive value as true.\n"
            .to_owned(),
        "A special value passes no comparison.\n".to_owned(),
        model.protection().map_or_else(String::new, |sentence| escaped(&sentence) + "\n"),
        table(
            &words(&["Feature", "Name", "Where undefined", "At $-\\infty$, $\\infty$", "Clipped to"]),
            &features.collect::<Vec<_>>(),
        ),
        table(&words(&["Column", "Where missing or special", "Special values"]), &medians.collect::<Vec<_>>()),
        table(&words(&["Column", "Read within"]), &model.input_limits.iter().map(within).collect::<Vec<_>>()),
    ]
    .concat()
}
