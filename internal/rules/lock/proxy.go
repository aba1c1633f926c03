package lock

// ProxyAttach is set in the number of an attach that a door sends for a caller who has no link of its own (rule 19).
// Such a caller may be asking at several stations at once, and its requests may arrive late.
const ProxyAttach = 1 << 63
