pub struct Provider;

impl Provider {
    pub fn configured(_: &super::Options) -> anyhow::Result<Option<Self>> {
        Ok(None)
    }
}
