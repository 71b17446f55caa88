//! The rows of the benchmark. A row whose name ends in `-10x` is the row of that name with ten times the input.

mod calls;
mod checks;
mod history;
mod warble;
mod writers;

use crate::fixture::{Fixture, Tool, Workload};

type Prepare = Box<dyn Fn(&Fixture, Tool) -> Workload>;

pub struct Row {
    pub name: String,
    pub description: String,
    /// The tools that support this workload.
    pub tools: &'static [Tool],
    pub prepare: Prepare,
}

const OURS: &[Tool] = &[Tool::Ours];
const WITH_FLOOR: &[Tool] = &[Tool::Ours, Tool::Floor];
const WITH_ORIGINAL: &[Tool] = &[Tool::Ours, Tool::Original];

#[derive(Default)]
struct Rows(Vec<Row>);

impl Rows {
    fn add(
        &mut self,
        name: &str,
        description: &str,
        tools: &'static [Tool],
        prepare: impl Fn(&Fixture, Tool) -> Workload + 'static,
    ) {
        self.0.push(Row {
            name: name.to_owned(),
            description: description.to_owned(),
            tools,
            prepare: Box::new(prepare),
        });
    }

    /// Adds one row at `size` and one at 10 times `size`, which exceeds the limits of the other tools. The size replaces
    /// `N` in `description`.
    fn add_scaled(
        &mut self,
        (name, description): (&str, &str),
        size: usize,
        tools: &'static [Tool],
        prepare: impl Fn(&Fixture, Tool, usize) -> Workload + Copy + 'static,
    ) {
        let larger = if tools.contains(&Tool::Floor) { WITH_FLOOR } else { OURS };
        for (name, size, tools) in [(name.to_owned(), size, tools), (format!("{name}-10x"), size * 10, larger)] {
            let description = description.replace('N', &size.to_string());
            self.add(&name, &description, tools, move |fixture, tool| prepare(fixture, tool, size));
        }
    }
}

pub fn list_rows() -> Vec<Row> {
    let mut rows = Rows::default();
    for add in [checks::add_rows, calls::add_rows, writers::add_rows, history::add_rows, warble::add_rows] {
        add(&mut rows);
    }
    rows.0
}
