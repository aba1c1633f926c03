// Package identity says who is calling and what they may do: keys, tokens, rights and certificates.
// It writes only the keys under "identity/", through the transaction that it is given, and reads the version of the
// rules. It does no I/O and takes the time as an argument. Only the functions that make a key, a nonce or a certificate
// draw random bytes, and no command of the log may call those.
//
// The directory is the hubs' table of identities, of which each station keeps a copy. Every change to an identity
// has the next revision, so a copy needs only what has changed since its own.
//
// A token lets one key enrol under a name. Whoever is given it has its secret. The hubs have its voucher: the
// public half of that secret, with the name, role and rights that the token is good for, and until when.
// A fleet token has a pattern in place of the name, and lets a number of keys enrol under new names that fit it.
//
// A cluster's pin is the hash of its authority's public key. Credentials and tokens recognise the cluster by it.
package identity
