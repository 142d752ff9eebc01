//! Whether one text is the other with a negation, in languages whose grammar we do not know.

use crate::text;

#[rustfmt::skip]
const WORDS: [&str; 48] = [
    "not", "no", "never", "cannot",
    "nicht", "kein", "keine", "keinen", "keinem", "keiner", "nie", "niemals", "ohne",
    "pas", "jamais", "sans", "aucun", "aucune",
    "nunca", "não", "sem", "non", "senza", "niet", "geen", "nooit", "zonder", "inte", "ikke",
    "не", "нет", "нельзя", "никогда", "без", "ні",
    "değil", "asla", "không", "tidak", "jangan", "bukan", "δεν", "לא", "لا", "ليس", "नहीं", "안",
    "못",
];
/// Those that are joined to other words.
const AFFIXES: [&str; 13] = [
    "n't",
    "n’t",
    "不",
    "没",
    "沒",
    "勿",
    "ない",
    "ません",
    "않",
    "없",
    "ไม่",
    "อย่า",
    "ห้าม",
];

/// The share of their other characters that must agree. A negation often bends the verb.
const LEAST_LIKENESS: f64 = 0.75;
const MAX_COMPARED_CHARS: usize = 500;

pub fn negates(a: &str, b: &str) -> bool {
    let (negations_in_a, rest_of_a) = without_negations(a);
    let (negations_in_b, rest_of_b) = without_negations(b);
    (negations_in_a == 0) != (negations_in_b == 0)
        && strsim::normalized_levenshtein(&rest_of_a, &rest_of_b) >= LEAST_LIKENESS
}

/// With how many there were.
fn without_negations(text: &str) -> (usize, String) {
    let text = text::head(text, MAX_COMPARED_CHARS).to_lowercase();
    let (negations, others): (Vec<&str>, Vec<&str>) = text
        .split_whitespace()
        .partition(|word| WORDS.contains(&word.trim_end_matches(['.', ',', ';', ':', '!'])));
    let mut count = negations.len();
    let mut rest = others.join(" ");
    for affix in AFFIXES {
        count += rest.matches(affix).count();
        rest = rest.replace(affix, "");
    }
    (count, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_negation_of_the_same_statement_counts() {
        assert!(negates("Der Cache ist leer.", "Der Cache ist nicht leer."));
        assert!(negates("连接池是线程安全的", "连接池不是线程安全的"));
        assert!(!negates(
            "Der Cache ist leer.",
            "Der Index wird nicht benutzt."
        ));
        assert!(!negates(
            "Er darf nicht leer sein.",
            "Er darf nie leer sein."
        ));
        assert!(!negates("Run it with --cache", "Run it with --no-cache"));
    }
}
