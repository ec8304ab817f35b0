use crate::analysis::text::regex;

/// The base64 of a certificate or a key, without its PEM armour or its SSH comment.
pub fn material(text: &str) -> Option<String> {
    const SHORTEST: usize = 40;
    let ssh = regex!(r"^(?:ssh|ecdsa|sk)-\S+ (\S+)(?: .*)?$").captures(text.trim());
    let bare = ssh.map_or_else(
        || regex!(r"-----(?:BEGIN|END) [A-Z0-9 ]+-----|[\r\n]").replace_all(text, "").into_owned(),
        |key| key[1].into(),
    );
    (bare.len() >= SHORTEST && bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)))
        .then_some(bare)
}
