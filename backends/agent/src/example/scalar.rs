//! Generates strings and numbers that satisfy a schema's bounds and pattern.

use dw_ir::SpannedValue;
use dw_ir::types::{Constraints, Kind};
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

const MAX_TEXT_CHARS: u64 = 100_000;
/// Tried first, in this order, for a character class.
const PREFERRED_CHARACTERS: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The result is safe to use as an item key, a path or a command argument.
pub fn format_placeholder(variant: u64) -> String {
    format!("made-up-{}", variant + 1)
}

pub fn generate_string(schema: &Constraints, variant: u64) -> String {
    let length = schema.range("minLength", "maxLength");
    let (min, max) = (length.min.min(MAX_TEXT_CHARS) as usize, length.max.map_or(usize::MAX, |max| max as usize));
    let pattern = schema.get_keyword_values("pattern").find_map(SpannedValue::as_str);
    let mut text =
        pattern.and_then(|pattern| generate_matching_string(pattern, min, max, variant)).unwrap_or_else(|| {
            let plain = format_placeholder(variant);
            // Truncation keeps the numeric suffix, which distinguishes the variants.
            plain[plain.len().saturating_sub(max)..].to_owned()
        });
    // Padding still matches a fixed-length pattern that has no `$` anchor.
    text.push_str(&"x".repeat(min.saturating_sub(text.chars().count())));
    text
}

fn generate_matching_string(pattern: &str, min: usize, max: usize, variant: u64) -> Option<String> {
    let pattern = regex_syntax::parse(pattern).ok()?;
    let generate = |optional_repeat_count, padding_length| {
        let mut generator = PatternGenerator { text: String::new(), variant, optional_repeat_count, padding_length };
        generator.append_match(&pattern).map(|()| generator.text)
    };
    let shortest = generate(0, 0)?.chars().count();
    let preferred = generate(1, 0).filter(|text| (min..=max).contains(&text.chars().count()));
    preferred.or_else(|| generate(0, min.saturating_sub(shortest)))
}

struct PatternGenerator {
    text: String,
    /// A mixed-radix number. Each character class or alternation consumes one digit.
    variant: u64,
    /// The number of times that an optional repetition is generated.
    optional_repeat_count: u32,
    /// The number of characters that extra repetitions must still add to reach `minLength`.
    padding_length: usize,
}

impl PatternGenerator {
    fn append_match(&mut self, pattern: &Hir) -> Option<()> {
        match pattern.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Class::Bytes(_)) => return None,
            HirKind::Class(Class::Unicode(class)) => {
                let is_in_class =
                    |character: &char| class.iter().any(|range| (range.start()..=range.end()).contains(character));
                let mut characters: Vec<_> = PREFERRED_CHARACTERS.chars().filter(is_in_class).collect();
                if characters.is_empty() {
                    characters.push(class.iter().next()?.start());
                }
                let choice = self.choose_index(characters.len());
                self.text.push(characters[choice]);
            }
            HirKind::Capture(group) => self.append_match(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.append_match(part))?,
            HirKind::Alternation(branches) => {
                let choice = self.choose_index(branches.len());
                self.append_match(&branches[choice])?;
            }
            HirKind::Repetition(repetition) => {
                for repeat_index in 0..repetition.max.unwrap_or(u32::MAX) {
                    let (previous_length, is_extra) =
                        (self.text.len(), repeat_index >= repetition.min.max(self.optional_repeat_count));
                    if is_extra && self.padding_length == 0 {
                        break;
                    }
                    self.append_match(&repetition.sub)?;
                    if is_extra {
                        self.padding_length = self.padding_length.saturating_sub(self.text.len() - previous_length);
                    }
                    if self.text.len() == previous_length {
                        break;
                    }
                }
            }
        }
        (self.text.len() as u64 <= MAX_TEXT_CHARS).then_some(())
    }

    fn choose_index(&mut self, choice_count: usize) -> usize {
        let choice = self.variant % choice_count as u64;
        self.variant /= choice_count as u64;
        choice as usize
    }
}

/// Uses the largest step that fits the bounds. Variants ascend from the value nearest to one step, then descend.
pub fn generate_number(schema: &Constraints, variant: u64) -> Value {
    let is_integer = schema.kind() == Kind::Integer;
    let fold_bound =
        |keyword, combine: fn(f64, f64) -> f64, default| schema.get_keyword_numbers(keyword).fold(default, combine);
    let (min, exclusive_min) =
        (fold_bound("minimum", f64::max, f64::MIN), fold_bound("exclusiveMinimum", f64::max, f64::MIN));
    let (max, exclusive_max) =
        (fold_bound("maximum", f64::min, f64::MAX), fold_bound("exclusiveMaximum", f64::min, f64::MAX));
    let steps = match schema.get_keyword_numbers("multipleOf").next() {
        Some(step) if is_integer => {
            (1..=1000).map(|multiple| step * f64::from(multiple)).filter(|step| step.fract() == 0.0).collect()
        }
        Some(step) => vec![step],
        None if is_integer => vec![1.0],
        None => (0..12).map(|digits| 0.1_f64.powi(digits)).collect(),
    };
    steps
        .into_iter()
        .find_map(|step| {
            let first = (min / step).ceil().max((exclusive_min / step).floor() + 1.0);
            let last = (max / step).floor().min((exclusive_max / step).ceil() - 1.0);
            let start = (first <= last).then(|| 1.0_f64.clamp(first, last))?;
            let offset = variant as f64 % (last - first + 1.0);
            let multiple = if start + offset <= last { start + offset } else { last - offset };
            // Rounding to 12 decimals removes the floating-point error of a step such as 0.1.
            let digits = format!("{:.12}", multiple * step + 0.0);
            serde_json::from_str(digits.trim_end_matches('0').trim_end_matches('.')).ok()
        })
        .unwrap_or_else(|| min.max(exclusive_min).max(0.0_f64.min(max)).into())
}
