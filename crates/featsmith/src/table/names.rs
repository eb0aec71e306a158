//! What a column's name says of its cells.

/// The last words of an ID's name.
const IDS: [&str; 5] = ["guid", "id", "key", "uid", "uuid"];
/// Things that have several rows. A column with such a name is an ID, alone or followed by one of [`LABELS`].
const ENTITIES: [&str; 15] = [
    "account",
    "client",
    "customer",
    "device",
    "employee",
    "household",
    "member",
    "participant",
    "patient",
    "person",
    "policy",
    "respondent",
    "student",
    "subject",
    "user",
];
const LABELS: [&str; 7] = ["name", "nbr", "no", "nr", "num", "number", "ref"];
/// Places and codes, which new rows will have again.
const PLACES: [&str; 20] = [
    "area",
    "cep",
    "city",
    "code",
    "country",
    "county",
    "district",
    "fips",
    "location",
    "municipality",
    "neighborhood",
    "neighbourhood",
    "plz",
    "postal",
    "postcode",
    "region",
    "state",
    "town",
    "zip",
    "zipcode",
];
const LATITUDES: [&str; 2] = ["lat", "latitude"];
const LONGITUDES: [&str; 4] = ["lng", "lon", "long", "longitude"];
/// The starts of words for a birth.
const BIRTHS: [&str; 8] = ["birth", "born", "dob", "geboorte", "geburt", "nacimiento", "naissance", "nasc"];

/// The runs of letters in a name, parted at capitals too, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let runs = letters.chunk_by(|&a, &b| are_in_one_word(a, b)).filter(|run| run[0].is_alphabetic());
    runs.map(|run| String::from_iter(run).to_lowercase()).collect()
}

fn are_in_one_word(first: char, next: char) -> bool {
    let starts_word = first.is_lowercase() && next.is_uppercase();
    first.is_alphabetic() && next.is_alphabetic() && !starts_word
}

/// Such as `customer_id`, `PatientNo`, `userid` or `subject`, but not `zip_id`.
pub fn names_an_entity(name: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    let is_label = |rest: &str| rest.is_empty() || IDS.contains(&rest) || LABELS.contains(&rest) || rest == "code";
    let is_known = ENTITIES.iter().filter_map(|entity| joined.strip_prefix(entity)).any(is_label);
    let ends_as_an_id = words.last().is_some_and(|word| IDS.contains(&word.as_str()));
    let starts_as_an_id = words.first().is_some_and(|word| word == "id");
    is_known || ((ends_as_an_id || starts_as_an_id) && !has_word(name, &PLACES))
}

/// Such as `zip`, `city` or `diagnosis_code`.
pub fn names_a_place(name: &str) -> bool {
    has_word(name, &PLACES) && !names_an_entity(name)
}

/// One of the two numbers of a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coordinate {
    /// North or south.
    Latitude,
    /// East or west.
    Longitude,
}

/// Of a name such as `lat` or `pickup_longitude`. In `long_term_debt` or `lat_pulldown` the word means something else.
pub fn coordinate(name: &str) -> Option<Coordinate> {
    let words = words(name);
    let is_among = |spellings: &[&str]| {
        let is_spelled_out = |word: &String| word.ends_with("itude") && spellings.contains(&word.as_str());
        let mut telling = words.iter().filter(|word| !["deg", "degrees"].contains(&word.as_str()));
        words.iter().any(is_spelled_out) || telling.next_back().is_some_and(|last| spellings.contains(&last.as_str()))
    };
    if is_among(&LATITUDES) {
        Some(Coordinate::Latitude)
    } else {
        is_among(&LONGITUDES).then_some(Coordinate::Longitude)
    }
}

/// Such as `birthday` or `DOB`.
pub fn names_a_birth(name: &str) -> bool {
    words(name).iter().any(|word| BIRTHS.iter().any(|start| word.starts_with(start)) || word.ends_with("birth"))
}

fn has_word(name: &str, known: &[&str]) -> bool {
    words(name).iter().any(|word| known.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_told_from_places_and_quantities() {
        for name in ["id", "customer_id", "PatientNo", "userid", "subject#", "id_client", "customer_code", "orderID"] {
            assert!(names_an_entity(name), "{name}");
        }
        for name in ["zip_id", "paid", "customer_age", "users", "diagnosis_code", "account_balance"] {
            assert!(!names_an_entity(name), "{name}");
        }
    }
}
