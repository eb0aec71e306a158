//! The model as JSON. `docs/model-file.md` describes the format.
//!
//! An older file is brought up to date as it is read, by one step for each format. Nothing else knows of old formats.

mod flaws;
mod from_1;
mod from_2;
mod guards;
mod sign_off_from_2;

use std::borrow::Cow;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Model;
use crate::{Error, Result};

/// The format that this version writes, and the only one that the engine knows.
pub const FORMAT: u32 = 3;

/// A JSON object, such as the whole file.
type Object = Map<String, Value>;

/// The step from each older format to the next, oldest first.
///
/// A step may meet a damaged file. It leaves alone what has the wrong shape, which is then refused like any damage.
const UPGRADES: [fn(&mut Object); FORMAT as usize - 1] = [from_1::upgrade, from_2::upgrade];

impl Model {
    /// The text of the model file.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a model has only string keys")
    }

    /// Reads a model file of this or an older format, and checks that using the model cannot go wrong.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let present_text = match format_of(text)? {
            FORMAT => Cow::Borrowed(text),
            older => Cow::Owned(upgraded(text, older).map_err(unreadable)?.to_string()),
        };
        let model: Self = serde_json::from_str(&present_text).map_err(unreadable)?;
        match model.flaw() {
            Some(flaw) => Err(damaged(format!("its {flaw} does not match the rest"))),
            None => Ok(model),
        }
    }
}

/// The file's format, if this version can read it.
fn format_of(text: &str) -> Result<u32> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<u64>,
    }
    match serde_json::from_str::<Header>(text).map(|header| header.format) {
        Ok(Some(format)) if format > FORMAT.into() => Err(Error::Model(format!(
            "the model file has the newer format {format}, and this version reads up to {FORMAT}; upgrade featsmith"
        ))),
        Ok(Some(format)) if format >= 1 => Ok(format as u32),
        Err(error) if text.trim_start().starts_with('{') => Err(damaged(error)),
        _ => Err(Error::Model("this is not a featsmith model file".to_owned())),
    }
}

/// A file of an older `format`, in the present one.
fn upgraded(text: &str, format: u32) -> serde_json::Result<Value> {
    let mut file: Object = serde_json::from_str(text)?;
    for upgrade in &UPGRADES[format as usize - 1..] {
        upgrade(&mut file);
    }
    file.insert("format".to_owned(), FORMAT.into());
    Ok(Value::Object(file))
}

/// The object under `key`, if there is one.
fn object<'a>(parent: &'a mut Object, key: &str) -> Option<&'a mut Object> {
    parent.get_mut(key)?.as_object_mut()
}

fn unreadable(error: serde_json::Error) -> Error {
    let message = error.to_string();
    match message.strip_prefix("unknown variant ").and_then(|rest| rest.split_once(", expected")) {
        Some((name, _)) => Error::Model(format!("the model file uses {name}, which this version does not know")),
        None => damaged(message),
    }
}

fn damaged(why: impl Display) -> Error {
    Error::Model(format!("the model file is damaged: {why}"))
}
