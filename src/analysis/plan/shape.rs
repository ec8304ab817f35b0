//! Which parts of a plan's JSON are structure, and which are values.

/// What is expected at a place in the plan, which decides whether to parse it.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Raw,
    /// As `Raw`, but so large that it is checked in parts while it arrives.
    LargeRaw,
    /// An object whose fields stay unparsed.
    Flat,
    List(&'static Shape),
    Map(&'static Shape),
    Plan,
    Entry,
    Deferred,
    State,
    StateValues,
    StateModule,
    Configuration,
    Module,
    ModuleCall,
}

impl Shape {
    pub fn item(self) -> Self {
        if let Self::List(shape) = self { *shape } else { self }
    }

    pub fn field(self, name: &[u8]) -> Self {
        match (self, name) {
            (Self::Map(shape), _) => *shape,
            // It repeats `resource_changes`, and is a quarter of the bytes.
            (Self::Plan, b"planned_values") | (Self::LargeRaw, b"root_module" | b"child_modules" | b"resources") => {
                Self::LargeRaw
            }
            (Self::Plan, b"resource_changes" | b"resource_drift") => Self::List(&Self::Entry),
            (Self::Plan, b"deferred_changes" | b"deferred_action_invocations") => Self::List(&Self::Deferred),
            (Self::Plan, b"action_invocations") | (Self::StateModule | Self::Module, b"resources") => {
                Self::List(&Self::Flat)
            }
            (Self::Plan, b"variables" | b"output_changes")
            | (Self::StateValues | Self::Module, b"outputs")
            | (Self::Module, b"variables")
            | (Self::Configuration, b"provider_config") => Self::Map(&Self::Flat),
            (Self::Plan, b"prior_state") => Self::State,
            (Self::Plan, b"configuration") => Self::Configuration,
            (Self::Entry, b"change") | (Self::Deferred, b"action_invocation") => Self::Flat,
            (Self::Deferred, b"resource_change") => Self::Entry,
            (Self::State, b"values") => Self::StateValues,
            (Self::StateValues, b"root_module") => Self::StateModule,
            (Self::StateModule, b"child_modules") => Self::List(&Self::StateModule),
            (Self::Configuration, b"root_module") | (Self::ModuleCall, b"module") => Self::Module,
            (Self::Module, b"module_calls") => Self::Map(&Self::ModuleCall),
            _ => Self::Raw,
        }
    }
}
