//! Removes the values of passed variables from a command's output.

use std::cmp::Reverse;

use crate::environment::{Variables, is_secret_name};

/// A shorter value, such as the `1` of `CI=1`, occurs in unrelated output.
const MIN_REDACTED_BYTES: usize = 8;

/// Replaces each occurrence of a non-empty value with `[redacted: NAME]`. Overlapping occurrences are all removed.
///
/// A value shorter than [`MIN_REDACTED_BYTES`] is kept unless its name looks secret.
pub(crate) fn redact_values(text: &str, variables: &Variables) -> String {
    let mut occurrences = Vec::new();
    let get_min_length = |name| if is_secret_name(name) { 1 } else { MIN_REDACTED_BYTES };
    for (name, value) in variables.iter().filter(|(name, value)| value.len() >= get_min_length(name)) {
        occurrences.extend(text.match_indices(value).map(|(start, _)| (start, Reverse(start + value.len()), name)));
    }
    occurrences.sort_unstable();
    let (mut redacted, mut offset) = (String::with_capacity(text.len()), 0);
    for (start, Reverse(end), name) in occurrences {
        if end > offset {
            redacted.extend([&text[offset..start.max(offset)], "[redacted: ", name, "]"]);
            offset = end;
        }
    }
    redacted + &text[offset..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Variables, redact_values};

    #[test]
    fn a_short_value_is_redacted_only_if_its_name_looks_secret() {
        for (name, value, expected) in [
            ("CI", "1", "src/file12345678.ts"),
            ("COREPACK_INTEGRITY_KEYS", "1", "src/file12345678.ts"),
            ("BUILD", "1234567", "src/file12345678.ts"),
            ("BUILD", "12345678", "src/file[redacted: BUILD].ts"),
            ("db_password", "1", "src/file[redacted: db_password]2345678.ts"),
            ("NPM_TOKEN", "", "src/file12345678.ts"),
        ] {
            let variables = Variables::from([(name.to_owned(), value.to_owned())]);
            assert_eq!(redact_values("src/file12345678.ts", &variables), expected, "{name}={value}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_value_remains_and_other_text_is_kept(text in "[xyé-]{0,40}", first in "[xyé]{1,3}", second in "[xyé]{1,4}") {
            let variables = Variables::from([("A_KEY".to_owned(), first.clone()), ("B_KEY".to_owned(), second.clone())]);
            let redacted = redact_values(&text, &variables);
            prop_assert!(!redacted.contains(&first) && !redacted.contains(&second));
            prop_assert_eq!(redacted.matches('-').count(), text.matches('-').count());
        }
    }
}
