//! Mends what people type that has only one meaning: other letter case, and curly quotes.
//!
//! Each change keeps the text's length, so that later errors keep their places in the file.

use ron::error::Error;

use super::tokens::{CURLY_QUOTES, tokens};

/// A word that the parser knows in another letter case.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Respelling {
    word: &'static str,
    /// A field and a choice may differ only in case, as `put` and `Put` do.
    is_field: bool,
}

impl Respelling {
    /// The one that would mend this error, if any.
    pub(super) fn for_error(error: &Error) -> Option<Self> {
        let (found, known, is_field) = match error {
            Error::NoSuchStructField { expected, found, .. } => (found, *expected, true),
            Error::NoSuchEnumVariant { expected, found, .. } => (found, *expected, false),
            Error::ExpectedDifferentStructName { expected, found } => {
                (found, std::slice::from_ref(expected), false)
            }
            _ => return None,
        };
        let mut alike = known.iter().filter(|word| word.eq_ignore_ascii_case(found));
        alike.next().filter(|_| alike.next().is_none()).map(|word| Self { word, is_field })
    }

    /// Respells every use of the word at once, since a script may have very many.
    pub(super) fn apply(self, text: &str) -> String {
        let mut mended = String::with_capacity(text.len());
        for token in tokens(text) {
            let is_meant = text[token.clone()].eq_ignore_ascii_case(self.word)
                && text[token.end..].trim_start().starts_with(':') == self.is_field;
            mended.push_str(if is_meant { self.word } else { &text[token] });
        }
        mended
    }
}

/// The text with line feeds for lone carriage returns, and with straight quotes around strings.
pub(super) fn straighten(text: String) -> String {
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
    if !text.contains(CURLY_QUOTES) {
        return text;
    }
    let mut mended = String::with_capacity(text.len());
    for token in tokens(&text).map(|token| &text[token]) {
        match token.strip_prefix(CURLY_QUOTES).and_then(|rest| rest.strip_suffix(CURLY_QUOTES)) {
            // A curly quote takes three bytes.
            Some(inside) => mended.extend(["  \"", inside, "\"  "]),
            None => mended.push_str(token),
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_stay_as_they_are() {
        let kept = r##""put \" put “x”\\" r#"put " put"# /* put “x” */ put: output // put “x”"##;
        let text = format!("{kept}\nput(“é”) PUT");
        let mended = Respelling { word: "Put", is_field: false }.apply(&straighten(text.clone()));
        assert_eq!(mended, format!("{kept}\nPut(  \"é\"  ) Put"));
        assert_eq!(mended.len(), text.len());
    }
}
