//! Bytes as UTF-8, in one encoding for the whole file.
//!
//! ASCII is the same in every candidate, so the choice waits for the first byte that is not ASCII.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use featsmith::model::Note;

use crate::error::quoted;
use crate::source::peek;
use crate::{Error, Result};

const CHUNK_BYTES: u64 = 1 << 16;
/// Bytes from which the encoding is chosen.
const SAMPLE_BYTES: u64 = 1 << 20;
/// Distinct words of those that the detector reads.
const SAMPLE_WORDS: usize = 2000;

/// What decoding has found so far.
#[derive(Default)]
pub struct Found {
    /// `None` while all is ASCII.
    pub encoding: Option<&'static Encoding>,
    pub note: Option<Note>,
}

pub struct Decoded {
    bytes: Box<dyn Read>,
    /// The training file's encoding, which is surer than a guess from a few rows.
    familiar: Option<&'static Encoding>,
    decoder: Option<Decoder>,
    /// Bytes that are read and not yet decoded.
    pending: Vec<u8>,
    text: Cursor<Vec<u8>>,
    has_ended: bool,
    pub found: Rc<RefCell<Found>>,
}

impl Decoded {
    pub fn new(
        bytes: Box<dyn Read>,
        named: Option<&'static Encoding>,
        familiar: Option<&'static Encoding>,
    ) -> io::Result<Self> {
        let (start, mut bytes) = peek(bytes, 512)?;
        let marked = Encoding::for_bom(&start);
        bytes.read_exact(&mut [0; 3][..marked.map_or(0, |(_, length)| length)])?;
        let encoding = marked.map(|(encoding, _)| encoding).or(named).or_else(|| unmarked_utf16(&start));
        Ok(Self {
            bytes,
            familiar: familiar.filter(|&known| known.is_ascii_compatible() && known != UTF_8),
            decoder: None,
            pending: Vec::new(),
            text: Cursor::default(),
            has_ended: false,
            found: Rc::new(RefCell::new(Found { encoding, note: None })),
        })
    }

    fn fill(&mut self, count: u64) -> io::Result<()> {
        self.has_ended = (self.bytes.by_ref().take(count).read_to_end(&mut self.pending)? as u64) < count;
        Ok(())
    }

    fn next_text(&mut self) -> io::Result<Vec<u8>> {
        self.fill(CHUNK_BYTES)?;
        if self.found.borrow().encoding.is_none() && !self.pending.is_ascii() {
            self.fill(SAMPLE_BYTES)?;
            // The sample's last character may be cut in two.
            let whole = self.pending.iter().rposition(u8::is_ascii).filter(|_| !self.has_ended);
            self.found.replace(choose(&self.pending[..whole.unwrap_or(self.pending.len())], self.familiar));
        }
        let (bytes, mut found) = (std::mem::take(&mut self.pending), self.found.borrow_mut());
        let (mut text, mut strays) = (String::new(), None);
        match found.encoding.unwrap_or(UTF_8) {
            encoding if encoding != UTF_8 => {
                let decoder = self.decoder.get_or_insert_with(|| encoding.new_decoder_without_bom_handling());
                text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
                if decoder.decode_to_string(&bytes, &mut text, self.has_ended).2 {
                    strays = Some(Note::warning(format!(
                        "some bytes are not {} and were read as �; --encoding names another encoding",
                        encoding.name()
                    )));
                }
            }
            _ if str::from_utf8(&bytes).is_ok() => return Ok(bytes),
            _ => {
                let mut chunks = bytes.utf8_chunks().peekable();
                while let Some(chunk) = chunks.next() {
                    text.push_str(chunk.valid());
                    if chunks.peek().is_none() && !self.has_ended {
                        self.pending = chunk.invalid().to_vec();
                    } else if !chunk.invalid().is_empty() {
                        // What an old program has added to a file in UTF-8.
                        let stray = WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
                        text.push_str(&stray);
                        strays.get_or_insert_with(|| {
                            let stray = quoted(&stray);
                            Note::remark(format!("read bytes that are not UTF-8 as Windows-1252, such as {stray}"))
                        });
                    }
                }
            }
        }
        found.note = strays.or(found.note.take());
        Ok(text.into_bytes())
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

fn choose(sample: &[u8], familiar: Option<&'static Encoding>) -> Found {
    let lines = sample.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_ascii());
    let (utf8, others): (Vec<_>, Vec<_>) = lines.partition(|line| str::from_utf8(line).is_ok());
    // A table repeats its words, and a repeat is no new evidence. No encoding has digits or commas in its letters.
    let mut seen = HashSet::new();
    let words = others.iter().flat_map(|line| line.split(|&byte| byte < b'@'));
    let words: Vec<&[u8]> = words.filter(|word| !word.is_ascii() && seen.insert(*word)).take(SAMPLE_WORDS).collect();
    let legacy = familiar.unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&[b" ", &words.join(&b' ')[..], b" "].concat(), true);
        // A Western domain favours Windows-1252 among the Latin encodings. Without it, £5 is read as Ł5.
        detector.guess(Some(b"uk"), Utf8Detection::Deny)
    });
    // Japanese or Chinese text is valid UTF-8 by chance now and then, and Western text never.
    if utf8.len() >= others.len() || (legacy == WINDOWS_1252 && !utf8.is_empty()) {
        return Found { encoding: Some(UTF_8), note: None };
    }
    let note = words.first().filter(|_| familiar.is_none()).map(|word| {
        let (name, word) = (legacy.name(), quoted(&legacy.decode_without_bom_handling(word).0));
        Note::remark(format!("the text is not UTF-8 and was read as {name}, as in {word}; --encoding names another"))
    });
    Found { encoding: Some(legacy), note }
}

/// Mostly ASCII text in UTF-16 has a zero in every other byte. The detector knows no UTF-16.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    let zeros = |offset: usize| start.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let is_high_byte = |offset: usize| zeros(offset) > start.len() / 4 && zeros(1 - offset) <= start.len() / 16;
    [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|&(offset, _)| is_high_byte(offset)).map(|pair| pair.1)
}

/// The encoding that the user means.
pub fn named(label: &str) -> Result<&'static Encoding> {
    // Python's names, such as `latin-1` and `utf-16-le`, differ from the web's only in their hyphens.
    let spellings = [
        label.to_owned(),
        label.replace("-sig", ""),
        label.replace('_', "-"),
        label.replace("-le", "le").replace("-be", "be"),
        label.replace('-', ""),
    ];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| {
        Error::usage(format!("unknown encoding `{label}`; try utf-8, utf-16, windows-1250 or shift_jis"))
    })
}
