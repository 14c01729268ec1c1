//! Text at rest. Manifests of one fleet are mostly alike, so each is compressed against the first.

use std::sync::{Arc, OnceLock};

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};

use crate::Object;

/// LZ4 refers no further back than this.
const WINDOW: usize = 64 * 1024;

/// Compresses texts that are alike.
#[derive(Default)]
pub struct Compressor {
    first: OnceLock<Arc<Vec<u8>>>,
}

impl Compressor {
    pub fn compress(&self, text: impl AsRef<[u8]>) -> Compressed {
        let text = text.as_ref();
        Compressed::new(text, self.first.get_or_init(|| Arc::new(text[..text.len().min(WINDOW)].to_vec())).clone())
    }
}

/// Those of one [`Compressor`] are equal if their texts are.
#[derive(Clone, PartialEq, Eq)]
pub struct Compressed {
    bytes: Arc<[u8]>,
    first: Arc<Vec<u8>>,
}

impl Compressed {
    /// For a text that has no like.
    pub fn alone(text: impl AsRef<[u8]>) -> Self {
        Self::new(text.as_ref(), Arc::default())
    }

    fn new(text: &[u8], first: Arc<Vec<u8>>) -> Self {
        Self { bytes: compress_prepend_size_with_dict(text, &first).into(), first }
    }

    pub fn bytes(&self) -> Vec<u8> {
        decompress_size_prepended_with_dict(&self.bytes, &self.first).expect("the bytes are those of `new`")
    }

    /// Empty unless it is UTF-8.
    pub fn text(&self) -> String {
        String::from_utf8(self.bytes()).unwrap_or_default()
    }

    /// `None` unless it is JSON.
    pub fn parse(&self) -> Option<Object> {
        serde_json::from_str(&self.text()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_whatever_came_first() {
        let long = String::from_iter((0..40_000).map(|it| format!("{it}→")));
        let texts =
            ["", "{}", r#"{"kind":"Machine","name":"a"}"#, r#"{"kind":"Machine","name":"ü"}"#, &long, &long[4..]];
        for first in texts {
            let compressor = Compressor::default();
            [first].iter().chain(&texts).for_each(|text| assert!(compressor.compress(text).text() == *text));
        }
    }
}
