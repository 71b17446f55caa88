//! Finds a path that the globs of two owners both match, by intersecting their automata.

use std::cell::OnceCell;
use std::collections::{HashSet, VecDeque};

use dw_ir::{Diagnostic, Glob, Span};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use super::codes;

/// The search stops without a diagnostic at any of these limits. Integration still detects an actual overlap.
const MAX_PAIRS: usize = 4_000_000;
const MAX_COMPARISONS: usize = 500;
const MAX_PRODUCT_STATES: usize = 2_000;
const MAX_AUTOMATON_BYTES: usize = 1 << 20;
const TYPICAL_PATTERN_BYTES: usize = 512;

/// One ownership glob of one of several owners that start from the same files.
pub struct Claim {
    pub owner: usize,
    pub name: String,
    pub span: Span,
    pub glob: Glob,
}

struct Entry {
    claim: Claim,
    prefix: String,
    suffix: String,
    automaton: OnceCell<Option<dense::DFA<Vec<u32>>>>,
}

/// Returns at most one warning for each glob in the source.
pub fn find_overlaps(claims: Vec<Claim>, help: &str) -> Vec<Diagnostic> {
    let entry = |claim: Claim| Entry {
        prefix: claim.glob.prefix(),
        suffix: claim.glob.suffix(),
        claim,
        automaton: OnceCell::new(),
    };
    let mut entries: Vec<_> = claims.into_iter().map(entry).collect();
    entries.sort_by(|left, right| left.prefix.cmp(&right.prefix));
    // Two globs overlap only if one prefix starts with the other. In sorted order, the stack holds exactly the entries
    // whose prefix starts the current one.
    let mut enclosing: Vec<&Entry> = Vec::new();
    let (mut warnings, mut reported, mut pair_count, mut comparison_count) = (Vec::new(), HashSet::new(), 0, 0);
    for entry in &entries {
        while enclosing.pop_if(|outer| !entry.prefix.starts_with(&outer.prefix)).is_some() {}
        pair_count += enclosing.len();
        if pair_count > MAX_PAIRS {
            break;
        }
        for outer in enclosing.iter().filter(|outer| outer.claim.owner != entry.claim.owner) {
            let (first, second) = if outer.claim.owner < entry.claim.owner { (*outer, entry) } else { (entry, *outer) };
            let may_overlap = first.suffix.ends_with(&second.suffix) || second.suffix.ends_with(&first.suffix);
            if !may_overlap || reported.contains(&second.claim.span) {
                continue;
            }
            if let Some(path) = find_common_path(first, second) {
                reported.insert(second.claim.span);
                warnings.push(create_warning(&first.claim, &second.claim, &path).help(help));
            }
            comparison_count += first.estimate_cost() + second.estimate_cost() - 1;
            if comparison_count >= MAX_COMPARISONS {
                return warnings;
            }
        }
        enclosing.push(entry);
    }
    warnings
}

fn create_warning(first: &Claim, second: &Claim, path: &str) -> Diagnostic {
    let message = format!("the ownership of {} and {} overlaps", first.name, second.name);
    let warning = Diagnostic::warning(codes::OVERLAPPING_OWNERSHIP, second.span, message);
    let warning = warning.label(format!("both may change `{path}`, and the second to do so would fail"));
    if first.span == second.span { warning } else { warning.related(first.span, format!("{} owns this", first.name)) }
}

impl Entry {
    /// The cost of building the automaton, in units of one comparison of typical globs.
    fn estimate_cost(&self) -> usize {
        match self.get_automaton() {
            Some(_) => 1 + self.claim.glob.pattern().len() / TYPICAL_PATTERN_BYTES,
            None => MAX_COMPARISONS / 8,
        }
    }

    fn get_automaton(&self) -> Option<&dense::DFA<Vec<u32>>> {
        let config = dense::Config::new()
            .start_kind(StartKind::Anchored)
            .match_kind(MatchKind::All)
            .accelerate(false)
            .dfa_size_limit(Some(MAX_AUTOMATON_BYTES))
            .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
        self.automaton
            .get_or_init(|| dense::Builder::new().configure(config).build(self.claim.glob.pattern()).ok())
            .as_ref()
    }
}

/// Returns a shortest path that both globs match, by breadth-first search of the product automaton.
fn find_common_path(left: &Entry, right: &Entry) -> Option<String> {
    let (left, right) = (left.get_automaton()?, right.get_automaton()?);
    let anchored = start::Config::new().anchored(Anchored::Yes);
    let start = (left.start_state(&anchored).ok()?, right.start_state(&anchored).ok()?);
    // One representative of each pair of byte classes. Letters come first, so that the example path is readable.
    let mut classes = HashSet::new();
    let bytes = (b'a'..=b'z').chain(b'0'..=b'9').chain(b'!'..=u8::MAX).chain(*b" ");
    let bytes: Vec<_> = bytes
        .filter(|byte| classes.insert((left.byte_classes().get(*byte), right.byte_classes().get(*byte))))
        .collect();
    let (mut queue, mut seen) = (VecDeque::from([(start, Vec::new())]), HashSet::from([start]));
    while let Some(((left_state, right_state), path)) = queue.pop_front().filter(|_| seen.len() < MAX_PRODUCT_STATES) {
        let is_file = path.last().is_some_and(|last| *last != b'/');
        if is_file
            && left.is_match_state(left.next_eoi_state(left_state))
            && right.is_match_state(right.next_eoi_state(right_state))
        {
            return String::from_utf8(path).ok();
        }
        for byte in &bytes {
            let next = (left.next_state(left_state, *byte), right.next_state(right_state, *byte));
            if !left.is_dead_state(next.0) && !right.is_dead_state(next.1) && seen.insert(next) {
                queue.push_back((next, [&path[..], &[*byte]].concat()));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use dw_ir::{Ownership, Template};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn create_claim(owner: usize, text: &str) -> Option<Claim> {
        let span = Span::new(Default::default(), owner..owner);
        Some(Claim {
            owner,
            name: String::new(),
            span,
            glob: Glob::parse_unrendered(&Template::literal(text, span), dw_ir::GlobKind::Ownership).ok()?,
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn overlap_is_reported_exactly_when_a_common_path_exists(globs in prop::array::uniform2(r"(a|b|/|\*|\?|\*\*/|\[!a\]|\{a,b/\}){1,4}")) {
            let Some(claims) = globs.iter().enumerate().map(|(owner, text)| create_claim(owner, text)).collect::<Option<Vec<_>>>() else {
                return Ok(());
            };
            let owners: Vec<_> = claims.iter().map(|claim| Ownership::new(std::slice::from_ref(&claim.glob)).unwrap()).collect();
            let is_shared = |path: &str| owners.iter().all(|owner| owner.allows(path.as_bytes()));
            match find_overlaps(claims, "").first().and_then(|warning| warning.label.as_deref()?.split('`').nth(1)) {
                Some(example) => prop_assert!(is_shared(example), "{example}"),
                None => prop_assert!(!["a", "b", "aa", "ab", "ba", "a/a", "a/b", "b/a", "b/b/a"].into_iter().any(is_shared)),
            }
        }
    }

    #[test]
    fn disjoint_writers_do_not_exhaust_the_comparison_limit() {
        let mut claims: Vec<_> =
            (0..2000).filter_map(|owner| create_claim(owner, &format!("packages/p{owner}/**"))).collect();
        claims.extend(create_claim(2000, "packages/p999/src/*.rs"));
        assert_eq!(find_overlaps(claims, "").len(), 1);
    }
}
