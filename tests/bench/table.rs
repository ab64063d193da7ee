//! Markdown tables, padded so that they read well in a terminal too.

pub struct Table {
    title: String,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        let mut table = Self { title: title.into(), rows: Vec::new() };
        table.row("Measure", columns.iter().map(|&column| column.to_owned()));
        table
    }

    pub fn row(&mut self, label: &str, cells: impl IntoIterator<Item = String>) -> &mut Self {
        self.rows.push([label.to_owned()].into_iter().chain(cells).collect());
        self
    }

    pub fn print(&self) {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
        let widths: Vec<usize> = (0..self.rows[0].len()).map(width).collect();
        let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();

        println!("### {}\n", self.title);
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            println!("| {} |", cells.join(" | "));
        }
        println!();
    }
}
