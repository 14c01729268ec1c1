//! JSON text at rest. Objects of one kind are mostly alike, so each is compressed against the first.

use std::sync::{Arc, OnceLock};

use capx_manifest::Object;
use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};

/// Packs texts that are alike.
#[derive(Default)]
pub struct Packer {
    first: OnceLock<Arc<String>>,
}

impl Packer {
    pub fn pack(&self, json: &str) -> Packed {
        Packed::new(json, self.first.get_or_init(|| Arc::new(json.to_owned())).clone())
    }
}

#[derive(Clone)]
pub struct Packed {
    bytes: Arc<[u8]>,
    first: Arc<String>,
}

impl Packed {
    /// For a text that has no like.
    pub fn alone(json: &str) -> Self {
        Self::new(json, Arc::default())
    }

    fn new(json: &str, first: Arc<String>) -> Self {
        Self { bytes: compress_prepend_size_with_dict(json.as_bytes(), first.as_bytes()).into(), first }
    }

    pub fn text(&self) -> String {
        let bytes = decompress_size_prepended_with_dict(&self.bytes, self.first.as_bytes());
        bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).expect("the bytes are those of `new`")
    }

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
            let packer = Packer::default();
            [first].iter().chain(&texts).for_each(|text| assert!(packer.pack(text).text() == *text));
        }
    }
}
