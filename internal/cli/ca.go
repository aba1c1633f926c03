package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

func (a *app) caCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ca",
		Short: "Print the certificates of the cluster's authorities, for HTTPS callers",
		Long: `Print the certificates of the cluster's authorities in PEM. With them, browsers, curl and other HTTPS callers
recognise every hub and station, except one that shows them the operator's own --tls-cert.

The first has a P-256 key, and is the one to give a browser. The second has an Ed25519 key.`,
		Example: `  baton ca > ca.pem
  curl --cacert ca.pem https://127.0.0.1:7400/healthz`,
		Args: arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			certificate, err := c.Authority(ctx)
			if err != nil {
				return err
			}
			return a.print(strings.TrimSuffix(string(certificate), "\n"), map[string]string{"certificate": string(certificate), "cluster": c.Cluster()})
		}),
	}
}
