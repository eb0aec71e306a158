//! Tables in text. The bytes are decoded first, and the start of the text tells the format.

pub mod arff;
pub mod delimited;
pub mod json_lines;
pub mod lines;
pub mod spaced;

use std::io::{self, Read};

use crate::bytes::encoding::Decoded;
use crate::bytes::{foreign, peek};

/// Bytes from which the format and the separator are worked out.
const SAMPLE_BYTES: usize = 1 << 18;

/// Text in UTF-8, and a copy of its start.
pub struct Text {
    pub bytes: Box<dyn Read>,
    pub sample: String,
    /// Whether the text goes on after the sample, whose last line is then cut short.
    pub is_longer: bool,
}

pub enum TextFormat {
    JsonLines,
    Arff,
    Separated,
}

impl Text {
    pub fn new(decoded: Decoded) -> io::Result<Self> {
        let (sample, bytes) = peek(Box::new(decoded), SAMPLE_BYTES)?;
        Ok(Self { bytes, is_longer: sample.len() == SAMPLE_BYTES, sample: String::from_utf8_lossy(&sample).into() })
    }

    pub fn format(&self) -> io::Result<TextFormat> {
        if looks_binary(self.sample.as_bytes()) {
            Err(io::Error::other(
                "it is not a table in any format that featsmith knows; for UTF-16 without a byte order mark, pass \
                 --encoding utf-16le or utf-16be",
            ))
        } else if json_lines::starts(&self.sample) {
            Ok(TextFormat::JsonLines)
        } else if arff::starts(&self.sample) {
            Ok(TextFormat::Arff)
        } else {
            foreign::refuse_text(&self.sample).map(|()| TextFormat::Separated)
        }
    }
}

fn looks_binary(sample: &[u8]) -> bool {
    let first_line = sample.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let start = &sample[..sample.len().min(4096)];
    first_line.iter().filter(|byte| **byte < 8).count() * 3 > first_line.len()
        || start.iter().filter(|byte| matches!(byte, 1..=8 | 14..=26)).count() * 50 > start.len().max(100)
}
