//! Lays a document out for a terminal.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Color, LineStyle};
use dnsgauge_render::{COLUMN_GAP as GAP, Document, LINE_WIDTH, Table, Tone, printable};

/// Text that is wrapped into a narrower column than this is hard to read.
const NARROWEST_TEXT: usize = 18;

/// The document as text: its first section, or with `details` all of them.
pub fn terminal(document: &Document, details: bool) -> String {
    let mut blocks = Vec::new();
    for (index, section) in
        document.sections.iter().enumerate().take(if details { usize::MAX } else { 1 })
    {
        if index > 0 && section.text.len() + section.tables.len() + section.notes.len() > 0 {
            let title = printable(&section.title);
            blocks.push(format!("\n{title}\n{}", "=".repeat(width(&title))));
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
    Vec::from_iter(texts.iter().map(|text| wrapped(&printable(text), &[' '], LINE_WIDTH)))
        .join("\n")
}

fn table(table: &Table) -> String {
    if table.header.is_empty() {
        return Vec::from_iter(table.rows.iter().flatten().map(|cell| printable(&cell.text)))
            .join("\n");
    }
    let numbers = table.number_columns().into_iter().enumerate();
    let columns = Vec::from_iter(numbers.map(|(at, is_number)| Column::new(table, at, is_number)));
    let parts = Vec::from_iter(parts(&columns).iter().map(|part| laid_out(part)));
    let title =
        (!table.title.is_empty()).then(|| paragraphs(std::slice::from_ref(&table.title)) + "\n");
    title.unwrap_or_default() + &parts.join("\n\n")
}

/// One column of a table. Its texts are printable, except for the line breaks that we add.
#[derive(Clone)]
struct Column {
    heading: String,
    cells: Vec<(String, Option<Tone>)>,
    is_number: bool,
}

impl Column {
    fn new(table: &Table, at: usize, is_number: bool) -> Self {
        let cells = table.rows.iter().map(|row| row.get(at).cloned().unwrap_or_default());
        let cells = cells.map(|cell| (printable(&cell.text), cell.tone)).collect();
        let mut heading = printable(&table.header[at]);
        // A heading of several words goes on two lines, as it is wider than its numbers.
        if is_number && width(&heading) > 9 {
            let halves = (1..=width(&heading)).map(|most| wrapped(&heading, &[' '], most));
            let halves = halves.filter(|text| text.lines().count() <= 2);
            heading = halves.min_by_key(|text| width(text)).unwrap_or(heading);
        }
        Self { heading, cells, is_number }
    }

    fn width(&self) -> usize {
        self.cells_width().max(width(&self.heading))
    }

    fn cells_width(&self) -> usize {
        self.cells.iter().map(|cell| width(&cell.0)).max().unwrap_or(0)
    }

    /// With a heading of at most `most` characters a line, unless the cells are wider anyway.
    fn with_heading_within(&self, most: usize) -> Self {
        let words = self.heading.replace('\n', " ");
        let most = words.split(' ').map(width).fold(most.max(self.cells_width()), usize::max);
        match width(&self.heading) > most {
            true => Self { heading: wrapped(&words, &[' '], most), ..self.clone() },
            false => self.clone(),
        }
    }

    /// With its text wrapped at `most` characters. Long plans have no spaces, but `,` and `+`.
    fn with_cells_within(&self, most: usize) -> Self {
        let mut column = self.clone();
        for cell in column.cells.iter_mut().filter(|_| !self.is_number) {
            let breaks: &[char] = if cell.0.contains(' ') { &[' '] } else { &[',', '+'] };
            cell.0 = wrapped(&cell.0, breaks, most);
        }
        column.with_heading_within(0)
    }
}

/// The table, cut into several if it cannot be made to fit. Each repeats the first column.
fn parts(columns: &[Column]) -> Vec<Vec<Column>> {
    let (mut parts, mut rest) = (Vec::new(), &columns[1..]);
    loop {
        let with = |count: usize| [&columns[..1], &rest[..count]].concat();
        let fitting = (1..=rest.len()).rev().find_map(|count| fitted(&with(count)));
        let part = fitting.unwrap_or_else(|| with(rest.len().min(1)));
        rest = &rest[part.len() - 1..];
        parts.push(part);
        if rest.is_empty() {
            return parts;
        }
    }
}

/// Wraps as little as makes the columns fit a line: first headings, and then text.
fn fitted(columns: &[Column]) -> Option<Vec<Column>> {
    let all = |narrow: fn(&Column, usize) -> Column, most| {
        Vec::from_iter(columns.iter().map(|column| narrow(column, most)))
    };
    let fits = |columns: &Vec<Column>| {
        columns.iter().map(|it| it.width() + GAP).sum::<usize>() <= LINE_WIDTH + GAP
    };
    let widest_heading = columns.iter().map(|it| width(&it.heading)).max().unwrap_or(0);
    let headings = (0..=widest_heading).rev().map(|most| all(Column::with_heading_within, most));
    let cells = (NARROWEST_TEXT..LINE_WIDTH).rev().map(|most| all(Column::with_cells_within, most));
    headings.chain(cells).find(fits)
}

fn laid_out(columns: &[Column]) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING.header_separator(LineStyle::none().fill('-')));
    table.set_header(columns.iter().map(|column| &column.heading));
    for row in 0..columns[0].cells.len() {
        table.add_row(columns.iter().map(|column| {
            let (text, tone) = &column.cells[row];
            let plain = comfy_table::Cell::new(text);
            match tone {
                Some(Tone::Good) => plain.fg(Color::DarkGreen),
                Some(Tone::Doubtful) => plain.fg(Color::DarkYellow),
                Some(Tone::Bad) => plain.fg(Color::Red),
                Some(Tone::Neutral) | None => plain,
            }
        }));
    }
    for (at, (laid_out, column)) in table.column_iter_mut().zip(columns).enumerate() {
        laid_out.set_padding((0, if at + 1 < columns.len() { GAP as u16 } else { 0 }));
        laid_out.set_cell_alignment(match column.is_number {
            true => CellAlignment::Right,
            false => CellAlignment::Left,
        });
    }
    table.trim_fmt()
}

/// Breaks a line after any of `breaks`, into lines of at most `most` characters where it can.
fn wrapped(text: &str, breaks: &[char], most: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_inclusive(breaks) {
        match lines.last_mut() {
            Some(line) if width(line) + width(word.trim_end()) <= most => line.push_str(word),
            _ => lines.push(word.into()),
        }
    }
    Vec::from_iter(lines.iter().map(|line| line.trim_end())).join("\n")
}

/// The characters in the longest line.
fn width(text: &str) -> usize {
    text.lines().map(|line| line.chars().count()).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use dnsgauge_render::{Cell, labelled};

    use super::*;

    #[test]
    fn a_wide_table_is_wrapped_or_cut_and_loses_no_cell() {
        for (numbers, words, parts) in [(2, 2, 1), (2, 40, 1), (14, 2, 2)] {
            let cells = (0..numbers).map(|at| Cell::number(format!("{:08}", at + 1)));
            let cells = Vec::from_iter(cells.chain([Cell::text(vec!["word"; words].join(" "))]));
            let header = vec!["A long heading"; numbers + 2];
            let text = table(&Table::new("", header, [labelled("label", cells)]));
            assert!(width(&text) <= LINE_WIDTH, "{text}");
            assert!((1..=numbers).all(|at| text.contains(&format!("{at:08}"))), "{text}");
            assert_eq!(
                [text.matches("word").count(), text.matches("label").count()],
                [words, parts]
            );
        }
    }
}
