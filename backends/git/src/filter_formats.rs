//! Checks a file against the blob that Git LFS or git-crypt stored for it, without running either program.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::{Digest, Sha256};

/// The Git LFS specification requires a pointer to be smaller than this.
pub(crate) const MAX_LFS_POINTER_BYTES: u64 = 1024;

const GIT_CRYPT_MAGIC: &[u8] = b"\0GITCRYPT\0";
const GIT_CRYPT_NONCE_BYTES: usize = 12;
/// An encrypted blob is longer than its plaintext by this many bytes.
pub(crate) const GIT_CRYPT_HEADER_BYTES: u64 = (GIT_CRYPT_MAGIC.len() + GIT_CRYPT_NONCE_BYTES) as u64;
/// The magic number of a key file, and its format version 2.
const GIT_CRYPT_KEY_PREAMBLE: &[u8] = b"\0GITCRYPTKEY\0\0\0\x02";
const GIT_CRYPT_END_FIELD: u32 = 0;
const GIT_CRYPT_HMAC_KEY_FIELD: u32 = 5;

pub(crate) struct LfsPointer {
    /// 64 lowercase hexadecimal digits.
    sha256: String,
    pub size: u64,
}

impl LfsPointer {
    /// `None` also for a pointer with extensions, whose object is not the contents of the file.
    pub fn parse(blob: &[u8]) -> Option<Self> {
        let fields =
            str::from_utf8(blob).ok()?.strip_prefix("version https://git-lfs.github.com/spec/v1\noid sha256:")?;
        let (sha256, size) = fields.trim_end().split_once("\nsize ")?;
        let is_digest = sha256.len() == 64 && sha256.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        Some(Self { sha256: is_digest.then(|| sha256.to_owned())?, size: size.parse().ok()? })
    }

    /// Relative to the LFS storage directory.
    pub fn get_object_path(&self) -> PathBuf {
        ["objects", &self.sha256[..2], &self.sha256[2..4], &self.sha256].iter().collect()
    }

    pub fn matches_file(&self, file: &Path) -> bool {
        fs::metadata(file).is_ok_and(|metadata| metadata.is_file() && metadata.len() == self.size)
            && hash_file(file).is_ok_and(|digest| digest == self.sha256)
    }
}

/// Whether `blob` is the encryption of `file` by the filter `filter_name`, with a key that is in `git_dir`.
///
/// git-crypt derives the nonce from the HMAC-SHA1 of the plaintext, so the nonce identifies the plaintext.
pub(crate) fn matches_git_crypt_blob(blob: &[u8], file: &Path, filter_name: &str, git_dir: &Path) -> bool {
    let key_name = if filter_name == "git-crypt" { Some("default") } else { filter_name.strip_prefix("git-crypt-") };
    let key_file = key_name
        .filter(|name| !name.contains('/'))
        .and_then(|name| fs::read(git_dir.join("git-crypt/keys").join(name)).ok());
    let nonce = blob.strip_prefix(GIT_CRYPT_MAGIC).and_then(|rest| rest.get(..GIT_CRYPT_NONCE_BYTES));
    let mac = key_file.as_deref().and_then(find_hmac_key).and_then(|key| Hmac::<Sha1>::new_from_slice(key).ok());
    let Some((mut mac, nonce)) = mac.zip(nonce) else { return false };
    read_chunks(file, |chunk| mac.update(chunk)).is_ok() && mac.verify_truncated_left(nonce).is_ok()
}

/// A key file is a sequence of fields. Each has a 32-bit id and, unless it ends a record, a 32-bit length and a value.
fn find_hmac_key(key_file: &[u8]) -> Option<&[u8]> {
    let split_integer =
        |bytes| <[u8]>::split_first_chunk(bytes).map(|(integer, rest)| (u32::from_be_bytes(*integer), rest));
    let mut remaining = key_file.strip_prefix(GIT_CRYPT_KEY_PREAMBLE)?;
    loop {
        let (field_id, rest) = split_integer(remaining)?;
        let (length, rest) = if field_id == GIT_CRYPT_END_FIELD { (0, rest) } else { split_integer(rest)? };
        let (value, rest) = rest.split_at_checked(length as usize)?;
        if field_id == GIT_CRYPT_HMAC_KEY_FIELD {
            return Some(value);
        }
        remaining = rest;
    }
}

/// The SHA-256 digest of `file`, in lowercase hexadecimal.
pub(crate) fn hash_file(file: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    read_chunks(file, |chunk| hasher.update(chunk))?;
    Ok(faster_hex::hex_string(&hasher.finalize()))
}

fn read_chunks(file: &Path, mut consume_chunk: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(file)?);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        consume_chunk(chunk);
        reader.consume(length);
    }
    Ok(())
}
