//! IPTC captions and keywords, which JPEG and PNG keep among Photoshop's resources.

const CAPTIONS: &[u8] = b"8BIM\x04\x04";

/// The other resources describe the old pixels, so they are left behind.
pub(super) fn from_resources(mut rest: &[u8]) -> Option<Vec<u8>> {
    loop {
        let name_bytes = (1 + usize::from(*rest.get(CAPTIONS.len())?)).next_multiple_of(2);
        let (length, after) = rest.get(CAPTIONS.len() + name_bytes..)?.split_first_chunk()?;
        let data = after.get(..u32::from_be_bytes(*length) as usize)?;
        if rest.starts_with(CAPTIONS) {
            return (!data.is_empty()).then(|| data.into());
        }
        rest = after.get(data.len().next_multiple_of(2)..)?;
    }
}

pub(super) fn to_resources(data: &[u8]) -> Vec<u8> {
    let mut resources = [CAPTIONS, &[0, 0], &(data.len() as u32).to_be_bytes(), data].concat();
    resources.resize(resources.len().next_multiple_of(2), 0);
    resources
}
