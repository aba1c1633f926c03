// Package docs embeds the part of the manual that stations serve.
package docs

import _ "embed"

// OpenAPI describes the HTTP API.
//
//go:embed openapi.yaml
var OpenAPI string
