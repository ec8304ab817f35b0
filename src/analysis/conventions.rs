//! What providers usually mean by the names of their attributes and types. A plan carries no schema, so names are all
//! that there is to go by.

use super::pattern;

/// Deleting or replacing such a resource loses nothing.
const HOLD_NOTHING: &str = "terraform_data null_resource time_* local_file local_sensitive_file archive_file \
    *_task_definition *_job_definition *_launch_configuration *_api_gateway_deployment";

pub fn holds_nothing(resource_type: &str) -> bool {
    HOLD_NOTHING.split(' ').any(|name| pattern::matches(name, resource_type))
}
