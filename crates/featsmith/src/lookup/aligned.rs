//! Sets text in columns.

/// Lines of equal length as text. The first `labels` columns are set to the left, and the others to the right.
pub fn in_columns(mut table: Vec<Vec<String>>, labels: usize) -> Vec<String> {
    for text in table.iter_mut().flatten() {
        *text = text.replace(char::is_control, " ");
    }
    let width = |column: usize| table.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..table[0].len()).map(width).collect();
    table.iter().map(|texts| padded_line(texts, &widths, labels)).collect()
}

fn padded_line(texts: &[String], widths: &[usize], labels: usize) -> String {
    let mut padded = Vec::with_capacity(texts.len());
    for (column, (text, &width)) in texts.iter().zip(widths).enumerate() {
        padded.push(if column < labels { format!("{text:<width$}") } else { format!("{text:>width$}") });
    }
    padded.join("  ")
}
