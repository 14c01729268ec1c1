//! No input panics the reader, and whatever it reads survives being written.
#![no_main]

use capx_manifest::{read_lenient, read_value, to_yaml};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for document in read_lenient("fuzz.yaml", bytes).map(|found| found.documents).unwrap_or_default() {
        assert!(document.origin.field("metadata.name").line > 0);
    }
    if let Ok(value) = read_value("fuzz.yaml", bytes) {
        assert_eq!(read_value("written.yaml", to_yaml(&value).as_bytes()), Ok(value));
    }
});
