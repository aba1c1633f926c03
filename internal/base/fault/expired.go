package fault

// Expired is the code of a message that was not ordered within the time that its sender gave it.
const Expired Code = "expired"
