pub struct Handout;
