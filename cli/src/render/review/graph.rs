//! Renders a plan as Mermaid or Graphviz source.
//!
//! Node ids are derived from step indexes, so only labels contain text from the workflow and need escaping.

use dw_ir::Edge;
use dw_planner::summary::{PlanSummary, Step, StepKind, SummaryEdge};

use super::describe::{format_caption, format_heading, format_program};
use crate::render::terminal::escape_control_characters;

/// A statement of the graph. A step with children is a subgraph, and any other step is a node.
enum Element {
    SubgraphStart {
        id: String,
        lines: [String; 2],
    },
    SubgraphEnd,
    Node {
        id: String,
        lines: [String; 2],
        is_writer: bool,
    },
    /// Connects two siblings in a subgraph, or two phases.
    Edge {
        from: Endpoint,
        to: Endpoint,
        kind: Edge,
    },
}

#[derive(Clone)]
struct Endpoint {
    id: String,
    /// For a subgraph, the id of a node inside it, because Graphviz edges connect only nodes. For a node, its own id.
    anchor: String,
}

fn build_elements(summary: &PlanSummary) -> Vec<Element> {
    let mut elements = Vec::new();
    // Setup has no node otherwise, so it gets one if it has access that a reviewer must see.
    for (index, program) in summary.setup.iter().enumerate() {
        if program.network == Some(true) || !program.env.is_empty() {
            let lines = ["setup".to_owned(), format!("$ {}", format_program(program))];
            elements.push(Element::Node { id: format!("s{index}"), lines, is_writer: false });
        }
    }
    let mut add_steps = |prefix: &str, steps: &[Step]| -> Vec<_> {
        steps
            .iter()
            .enumerate()
            .map(|(index, step)| add_step(step, format!("{prefix}{index}"), &mut elements))
            .collect()
    };
    let phases = add_steps("p", &summary.phases);
    add_steps("c", &summary.components);
    elements.extend(connect_phases(&summary.edges, &phases));
    elements
}

/// `phases` holds the incoming and outgoing endpoints of each phase that `edges` indexes.
fn connect_phases(edges: &[SummaryEdge], phases: &[(Endpoint, Endpoint)]) -> impl Iterator<Item = Element> {
    edges.iter().map(|edge| Element::Edge {
        from: phases[edge.from].1.clone(),
        to: phases[edge.to].0.clone(),
        kind: edge.kind,
    })
}

/// Appends the elements of `step`, and returns the endpoints for its incoming and outgoing edges.
fn add_step(step: &Step, id: String, elements: &mut Vec<Element>) -> (Endpoint, Endpoint) {
    let create_endpoint = |anchor: &str| Endpoint { id: id.clone(), anchor: anchor.to_owned() };
    if step.steps.is_empty() {
        elements.push(Element::Node {
            id: id.clone(),
            lines: [step.id.clone(), format_caption(step)],
            is_writer: step.kind == StepKind::Writer,
        });
        return (create_endpoint(&id), create_endpoint(&id));
    }
    elements.push(Element::SubgraphStart { id: id.clone(), lines: [step.id.clone(), format_heading(step)] });
    let children: Vec<_> =
        step.steps.iter().enumerate().map(|(index, step)| add_step(step, format!("{id}_{index}"), elements)).collect();
    if step.schedule.is_some() {
        elements.extend(connect_phases(&step.edges, &children));
    } else if !matches!(step.kind, StepKind::Parallel | StepKind::Choice) {
        elements.extend(children.windows(2).map(|pair| Element::Edge {
            from: pair[0].1.clone(),
            to: pair[1].0.clone(),
            kind: Edge::Data,
        }));
    }
    elements.push(Element::SubgraphEnd);
    (create_endpoint(&children[0].0.anchor), create_endpoint(&children[children.len() - 1].1.anchor))
}

pub fn render_mermaid(summary: &PlanSummary) -> String {
    let escape = |character: char| match character {
        _ if character.is_alphanumeric() || " -.,/·".contains(character) => character.to_string(),
        _ => format!("#{};", u32::from(character)),
    };
    let format_label = |lines: &[String; 2], separator| {
        lines
            .each_ref()
            .map(|line| escape_control_characters(line).chars().map(escape).collect::<String>())
            .join(separator)
    };
    let format_element = |element| match element {
        Element::SubgraphStart { id, lines } => format!("  subgraph {id}[\"{}\"]", format_label(&lines, " · ")),
        Element::SubgraphEnd => "  end".to_owned(),
        Element::Node { id, lines, is_writer: true } => format!("  {id}[[\"{}\"]]", format_label(&lines, "<br>")),
        Element::Node { id, lines, .. } => format!("  {id}[\"{}\"]", format_label(&lines, "<br>")),
        Element::Edge { from, to, kind } => {
            format!("  {} {} {}", from.id, if kind == Edge::Data { "-->" } else { "-.->" }, to.id)
        }
    };
    ["flowchart TD".to_owned()]
        .into_iter()
        .chain(build_elements(summary).into_iter().map(format_element))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn render_dot(summary: &PlanSummary) -> String {
    let escape = |text: &str| {
        escape_control_characters(text)
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace('\n', " ")
    };
    let format_label = |lines: &[String; 2]| format!("label=\"{}\\n{}\"", escape(&lines[0]), escape(&lines[1]));
    let format_cluster_attribute = |side, endpoint: &Endpoint| {
        if endpoint.id == endpoint.anchor { String::new() } else { format!(", {side}=cluster_{}", endpoint.id) }
    };
    let format_element = |element| match element {
        Element::SubgraphStart { id, lines } => format!("  subgraph cluster_{id} {{ {};\n", format_label(&lines)),
        Element::SubgraphEnd => "  }\n".to_owned(),
        Element::Node { id, lines, is_writer } => {
            format!("  {id} [{}{}];\n", format_label(&lines), if is_writer { ", peripheries=2" } else { "" })
        }
        Element::Edge { from, to, kind } => {
            let style = if kind == Edge::Data { "solid" } else { "dashed" };
            let cluster_attributes = format_cluster_attribute("ltail", &from) + &format_cluster_attribute("lhead", &to);
            // Clusters are one rank apart by default, which leaves the edge too short to show its line style.
            let length = if cluster_attributes.is_empty() { "" } else { ", minlen=2" };
            format!("  {} -> {} [style={style}{cluster_attributes}{length}];\n", from.anchor, to.anchor)
        }
    };
    let body: String = build_elements(summary).into_iter().map(format_element).collect();
    format!("digraph \"{}\" {{\n  compound=true;\n  node [shape=box];\n{body}}}", escape(&summary.name))
}

#[cfg(test)]
mod tests {
    use dw_ir::Schedule;

    use super::*;

    #[test]
    fn nested_phases_are_connected_by_their_edges() {
        let step = Step {
            kind: StepKind::Phases,
            schedule: Some(Schedule::Dataflow),
            steps: vec![Step::default(), Step::default(), Step::default()],
            edges: vec![SummaryEdge { from: 0, to: 2, kind: Edge::Order }],
            ..Step::default()
        };
        let mut elements = Vec::new();
        add_step(&step, "p".to_owned(), &mut elements);
        let edges = elements.iter().filter_map(|element| match element {
            Element::Edge { from, to, kind } => Some((from.id.as_str(), to.id.as_str(), *kind)),
            _ => None,
        });
        assert_eq!(edges.collect::<Vec<_>>(), [("p_0", "p_2", Edge::Order)]);
    }
}
