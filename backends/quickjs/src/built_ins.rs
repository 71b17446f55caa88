//! The native functions that implement `Buffer`, `crypto` and `URL`. `runtime/engine.d.ts` declares them.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, Object, Result, TypedArray};
use url::{Url, form_urlencoded, quirks};

/// Equal to the limit of `crypto.getRandomValues`.
const MAX_RANDOM_BYTES: usize = 65_536;

type Bytes<'js> = TypedArray<'js, u8>;

pub fn install_functions(native: &Object) -> Result<()> {
    native.set("encodeText", Func::from(encode_text))?;
    native.set("decodeBytes", Func::from(decode_bytes))?;
    native.set("computeDigest", Func::from(compute_digest))?;
    native.set("generateRandomBytes", Func::from(generate_random_bytes))?;
    native.set("generateUuid", Func::from(|| uuid::Uuid::new_v4().to_string()))?;
    native.set("parseUrl", Func::from(parse_url))?;
    native.set("setUrlPart", Func::from(set_url_part))?;
    native.set("parseQuery", Func::from(parse_query))?;
    native.set("formatQuery", Func::from(format_query))
}

#[allow(unsafe_code, reason = "rquickjs has no safe way to read a typed array")]
fn copy_bytes(bytes: &Bytes) -> Vec<u8> {
    // SAFETY: no JavaScript runs while the bytes are borrowed.
    unsafe { bytes.as_bytes() }.unwrap_or_default().to_vec()
}

fn encode_text<'js>(ctx: Ctx<'js>, text: String, encoding: String) -> Result<Bytes<'js>> {
    let bytes: Vec<u8> = match encoding.as_str() {
        "utf16le" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "latin1" => text.encode_utf16().map(|unit| unit as u8).collect(),
        "hex" => {
            (0..).step_by(2).map_while(|offset| u8::from_str_radix(text.get(offset..offset + 2)?, 16).ok()).collect()
        }
        "base64" | "base64url" => {
            // Node.js accepts both base64 alphabets, and ignores every other character.
            let mut digits = text.replace('+', "-").replace('/', "_");
            digits.retain(|digit| digit.is_ascii_alphanumeric() || matches!(digit, '-' | '_'));
            digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
            let lenient = GeneralPurposeConfig::new()
                .with_decode_allow_trailing_bits(true)
                .with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent);
            GeneralPurpose::new(&base64::alphabet::URL_SAFE, lenient).decode(digits).unwrap_or_default()
        }
        _ => text.into_bytes(),
    };
    TypedArray::new_copy(ctx, bytes)
}

fn decode_bytes(bytes: Bytes, encoding: String) -> String {
    let bytes = copy_bytes(&bytes);
    match encoding.as_str() {
        "utf16le" => encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes).0.into_owned(),
        "latin1" => encoding_rs::mem::decode_latin1(&bytes).into_owned(),
        "hex" => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        "base64" => STANDARD.encode(bytes),
        "base64url" => URL_SAFE_NO_PAD.encode(bytes),
        _ => String::from_utf8_lossy(&bytes).into_owned(),
    }
}

fn compute_digest<'js>(ctx: Ctx<'js>, algorithm: String, bytes: Bytes<'js>) -> Result<Bytes<'js>> {
    use sha2::Digest as _;
    let bytes = copy_bytes(&bytes);
    let digest = match algorithm.as_str() {
        "md5" => md5::Md5::digest(bytes).to_vec(),
        "sha1" => sha1::Sha1::digest(bytes).to_vec(),
        "sha224" => sha2::Sha224::digest(bytes).to_vec(),
        "sha256" => sha2::Sha256::digest(bytes).to_vec(),
        "sha384" => sha2::Sha384::digest(bytes).to_vec(),
        "sha512" => sha2::Sha512::digest(bytes).to_vec(),
        _ => {
            let message =
                format!("unsupported hash algorithm `{algorithm}`: use md5, sha1, sha224, sha256, sha384 or sha512");
            return Err(Exception::throw_type(&ctx, &message));
        }
    };
    TypedArray::new_copy(ctx, digest)
}

fn generate_random_bytes(ctx: Ctx, count: usize) -> Result<Bytes> {
    if count > MAX_RANDOM_BYTES {
        return Err(Exception::throw_range(
            &ctx,
            &format!("cannot generate {count} random bytes: the maximum is {MAX_RANDOM_BYTES}"),
        ));
    }
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(|error| Exception::throw_message(&ctx, &error.to_string()))?;
    TypedArray::new_copy(ctx, bytes)
}

fn parse_url(ctx: Ctx, input: String, base: Option<String>) -> Result<Option<Object>> {
    let url = match base {
        Some(base) => Url::parse(&base).and_then(|base| base.join(&input)),
        None => Url::parse(&input),
    };
    url.ok().map(|url| split_url(ctx, &url)).transpose()
}

/// Sets `part` of `href` to `value`. As in a browser, an invalid `value` is ignored, except that an invalid `href` part
/// returns `None`.
fn set_url_part(ctx: Ctx, href: String, part: String, value: String) -> Result<Option<Object>> {
    let Ok(mut url) = Url::parse(if part == "href" { &value } else { &href }) else { return Ok(None) };
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    split_url(ctx, &url).map(Some)
}

fn split_url<'js>(ctx: Ctx<'js>, url: &Url) -> Result<Object<'js>> {
    let origin = quirks::origin(url);
    let parts = [
        ("href", quirks::href(url)),
        ("origin", &origin),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ];
    let object = Object::new(ctx)?;
    parts.into_iter().try_for_each(|(name, value)| object.set(name, value))?;
    Ok(object)
}

fn parse_query(query: String) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.as_bytes()).into_owned().map(|(name, value)| vec![name, value]).collect()
}

fn format_query(pairs: Vec<Vec<String>>) -> String {
    let pairs = pairs.iter().filter_map(|pair| Some((pair.first()?, pair.get(1)?)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
