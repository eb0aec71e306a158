//! Bytes as UTF-8, in one encoding for the whole file.
//!
//! ASCII is the same in every candidate, so the guess waits for the first byte that is not ASCII.

use std::cell::RefCell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, Encoding, UTF_8};
use featsmith::model::Note;

use super::peek;
use crate::error::{Error, Result};
use crate::message::quoted;

const CHUNK_BYTES: u64 = 1 << 16;
/// Further bytes from which the encoding is guessed.
const SAMPLE_BYTES: u64 = 1 << 18;

/// Names of Python and Windows, without their hyphens, that the web spells otherwise.
const ALIASES: [(&str, &str); 8] = [
    ("utf8sig", "utf-8"),
    ("utf8bom", "utf-8"),
    ("utf16le", "utf-16le"),
    ("utf16be", "utf-16be"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
    ("uhc", "euc-kr"),
    ("ansi", "windows-1252"),
];

/// What decoding has found so far.
#[derive(Default)]
pub struct DetectedEncoding {
    /// `None` while all is ASCII.
    pub encoding: Option<&'static Encoding>,
    pub note: Option<Note>,
}

pub struct Decoded {
    bytes: Box<dyn Read>,
    /// Whether the user or a byte order mark named the encoding.
    is_named: bool,
    /// What a model's training file was in, which holds for new files too unless they are in UTF-8.
    trained: Option<&'static Encoding>,
    decoder: Option<Decoder>,
    text: Cursor<Vec<u8>>,
    has_ended: bool,
    pub found: Rc<RefCell<DetectedEncoding>>,
}

impl Decoded {
    pub fn new(
        bytes: Box<dyn Read>,
        named: Option<&'static Encoding>,
        trained: Option<&'static Encoding>,
    ) -> io::Result<Self> {
        let (start, bytes) = peek(bytes, 3)?;
        let encoding = Encoding::for_bom(&start).map(|(marked, _)| marked).or(named);
        Ok(Self {
            bytes,
            is_named: encoding.is_some(),
            trained: trained.filter(|&encoding| encoding.is_ascii_compatible() && encoding != UTF_8),
            decoder: encoding.map(Encoding::new_decoder_with_bom_removal),
            text: Cursor::default(),
            has_ended: false,
            found: Rc::new(RefCell::new(DetectedEncoding { encoding, note: None })),
        })
    }

    fn read_more(&mut self, bytes: &mut Vec<u8>, count: u64) -> io::Result<()> {
        self.has_ended = (self.bytes.by_ref().take(count).read_to_end(bytes)? as u64) < count;
        Ok(())
    }

    fn next_text(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_more(&mut bytes, CHUNK_BYTES)?;
        if self.decoder.is_none() && !bytes.is_ascii() {
            self.read_more(&mut bytes, SAMPLE_BYTES)?;
            self.choose(&bytes);
        }
        let Some(decoder) = &mut self.decoder else { return Ok(bytes) };
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let (.., has_strays) = decoder.decode_to_string(&bytes, &mut text, self.has_ended);
        if has_strays {
            let name = decoder.encoding().name();
            if !self.is_named {
                return Err(io::Error::other(format!(
                    "it was taken for {name}, but some bytes are in another encoding; name the right one with --encoding"
                )));
            }
            let warning = format!("some bytes are not {name} and were read as �; --encoding names another encoding");
            self.found.borrow_mut().note = Some(Note::warning(warning));
        }
        Ok(text.into_bytes())
    }

    fn choose(&mut self, sample: &[u8]) {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, self.has_ended);
        let (encoding, note) = match (detector.guess(None, Utf8Detection::Allow), self.trained) {
            (guess, _) if guess == UTF_8 => (UTF_8, None),
            (_, Some(trained)) => (trained, None),
            (guess, None) => (guess, Some(note_on_guess(guess, sample))),
        };
        self.decoder = Some(encoding.new_decoder_without_bom_handling());
        self.found.replace(DetectedEncoding { encoding: Some(encoding), note });
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 && !self.has_ended {
            self.text = Cursor::new(self.next_text()?);
        }
        self.text.read(buffer)
    }
}

/// Shows a word, by which the user can tell whether the guess is right.
fn note_on_guess(encoding: &'static Encoding, sample: &[u8]) -> Note {
    let (text, _) = encoding.decode_without_bom_handling(sample);
    let mut words = text.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic());
    let word = quoted(words.find(|word| !word.is_ascii()).unwrap_or_default());
    let name = encoding.name();
    Note::remark(format!("the text is not UTF-8 and was read as {name}, as in {word}; --encoding names another"))
}

/// The encoding that the user means, by its name on the web, in Python or in Windows.
pub fn named(name: &str) -> Result<&'static Encoding> {
    let hyphenated = name.to_ascii_lowercase().replace(['_', ' '], "-");
    let compact = hyphenated.replace('-', "");
    let alias = ALIASES.iter().find(|(alias, _)| *alias == compact).map(|(_, label)| *label);
    let mut labels = [name, &hyphenated, &compact].into_iter().chain(alias);
    let by_code_page = || {
        let number = ["cp", "windows", "ms", ""].iter().find_map(|prefix| compact.strip_prefix(prefix)?.parse().ok());
        codepage::to_encoding_no_replacement(number?)
    };
    let found = labels.find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())).or_else(by_code_page);
    found
        .ok_or_else(|| Error::usage(format!("unknown encoding `{name}`; try utf-8, utf-16, windows-1250 or shift_jis")))
}
