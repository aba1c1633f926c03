// Package js embeds the JavaScript client, which every station serves under /js/.
package js

import "embed"

// Modules are the client's files.
//
//go:embed *.js http
var Modules embed.FS
