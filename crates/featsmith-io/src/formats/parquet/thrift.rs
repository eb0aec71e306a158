//! Checks on what Parquet states in Thrift's compact form, where the decoder would trust it and abort the process.

use crate::limits;

/// Whether a page's header asks for no more memory than the page can fill.
pub fn is_plausible_page(mut header: &[u8]) -> bool {
    let mut unpacked = 0;
    let mut packed = 0;
    let mut entries = 0;
    // The bytes may end within the statistics, which come after these.
    record(&mut header, &mut Vec::new(), &mut |path, value| match (path, value) {
        ([2], Some(size)) => unpacked = size.unsigned_abs(),
        ([3], Some(size)) => packed = size.unsigned_abs(),
        ([7, 1], Some(count)) => entries = count.unsigned_abs(),
        _ => {}
    });
    let most = limits::unpacked(packed);
    // The dictionary of a Boolean has two entries in one byte.
    unpacked <= most.max(limits::PAGE_BYTES) && entries <= unpacked.min(most) + 1
}

/// How deep the footer's schema nests. It lists its nodes in preorder, each with its count of children.
pub fn schema_depth(mut footer: &[u8]) -> usize {
    let mut unseen = Vec::<i64>::new();
    let mut children = 0;
    let mut depth = 0;
    record(&mut footer, &mut Vec::new(), &mut |path, value| match (path, value) {
        ([2, 5], Some(count)) => children = count,
        ([2], None) => {
            while unseen.pop_if(|left| *left <= 0).is_some() {}
            unseen.last_mut().into_iter().for_each(|left| *left -= 1);
            unseen.push(std::mem::take(&mut children));
            depth = depth.max(unseen.len());
        }
        _ => {}
    });
    depth
}

/// Hears each integer with the field numbers that lead to it, and `None` at the end of each record.
type Visit<'a> = &'a mut dyn FnMut(&[i64], Option<i64>);

fn record(bytes: &mut &[u8], path: &mut Vec<i64>, visit: Visit) -> Option<()> {
    let mut field = 0i64;
    while let tag @ 1.. = *bytes.split_off_first()? {
        field = if tag >> 4 == 0 { signed(bytes)? } else { field.saturating_add((tag >> 4).into()) };
        path.push(field);
        // A field that is true or false has that in its tag.
        if tag & 15 > 2 {
            value(bytes, tag & 15, path, visit)?;
        }
        path.pop();
    }
    visit(path, None);
    Some(())
}

/// Parquet has no maps, and no lists of lists.
fn value(bytes: &mut &[u8], kind: u8, path: &mut Vec<i64>, visit: Visit) -> Option<()> {
    let length = match kind {
        1..=3 => 1,
        4..=6 => return signed(bytes).map(|value| visit(path, Some(value))),
        7 => 8,
        8 => unsigned(bytes)? as usize,
        9 => {
            let tag = *bytes.split_off_first().filter(|&tag| tag & 15 != 9)?;
            let count = if tag >> 4 == 15 { unsigned(bytes)? } else { (tag >> 4).into() };
            return (0..count).try_for_each(|_| value(bytes, tag & 15, path, visit));
        }
        12 if path.len() < limits::NESTING => return record(bytes, path, visit),
        _ => return None,
    };
    bytes.split_off(..length).map(drop)
}

fn unsigned(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.split_off(..=bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?)?;
    Some(digits.iter().rev().fold(0, |high, digit| high << 7 | u64::from(digit & 0x7f)))
}

fn signed(bytes: &mut &[u8]) -> Option<i64> {
    unsigned(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}
