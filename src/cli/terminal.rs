//! Lays a document out for a terminal.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Color, LineStyle};
use dnsgauge_render::{Document, Table, Tone, printable};

const LINE_WIDTH: usize = 100;

/// The document as text: its first section, or with `details` all of them.
pub fn terminal(document: &Document, details: bool) -> String {
    let mut blocks = Vec::new();
    for (index, section) in
        document.sections.iter().enumerate().take(if details { usize::MAX } else { 1 })
    {
        if index > 0 && section.text.len() + section.tables.len() + section.notes.len() > 0 {
            let title = printable(&section.title);
            blocks.push(format!("\n{title}\n{}", "=".repeat(title.chars().count())));
        }
        blocks.push(paragraphs(&section.text));
        blocks.extend(section.tables.iter().filter(|table| !table.rows.is_empty()).map(table));
        blocks.push(paragraphs(&section.notes));
    }
    if !details && document.sections.len() > 1 {
        blocks.push("For more, add --details, --html FILE or --format json.".into());
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn paragraphs(texts: &[String]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for text in texts {
        for (index, word) in printable(text).split(' ').enumerate() {
            match lines.last_mut() {
                Some(line)
                    if index > 0 && line.chars().count() + word.chars().count() < LINE_WIDTH =>
                {
                    line.extend([" ", word]);
                }
                _ => lines.push(word.into()),
            }
        }
    }
    lines.join("\n")
}

fn table(table: &Table) -> String {
    if table.header.is_empty() {
        return Vec::from_iter(table.rows.iter().flatten().map(|cell| printable(&cell.text)))
            .join("\n");
    }
    let mut laid_out = comfy_table::Table::new();
    laid_out.load_style(NOTHING.header_separator(LineStyle::none().fill('-')));
    // A heading of several words goes on two lines, as it is wider than its numbers.
    let numbers = table.number_columns();
    laid_out.set_header(table.header.iter().zip(&numbers).map(|(heading, &is_number)| {
        let heading = printable(heading);
        match heading.rsplit_once(' ') {
            Some((first, last)) if is_number && heading.len() > 9 => format!("{first}\n{last}"),
            _ => heading,
        }
    }));
    for row in &table.rows {
        laid_out.add_row(row.iter().map(|cell| {
            let plain = comfy_table::Cell::new(printable(&cell.text));
            match cell.tone {
                Some(Tone::Good) => plain.fg(Color::DarkGreen),
                Some(Tone::Doubtful) => plain.fg(Color::DarkYellow),
                Some(Tone::Bad) => plain.fg(Color::Red),
                None => plain,
            }
        }));
    }
    for (column, is_number) in laid_out.column_iter_mut().zip(numbers) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_number {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    let title = (!table.title.is_empty()).then(|| printable(&table.title) + "\n");
    title.unwrap_or_default() + &laid_out.trim_fmt()
}
