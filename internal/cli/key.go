package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

func (a *app) keyCommand() *cobra.Command {
	var (
		config baton.KeyConfig
		asURL  bool
	)
	create := &cobra.Command{
		Use:   "create",
		Short: "Print a new bearer key, for the HTTP API",
		Long: `Print a new bearer key, for the HTTP API. The cluster keeps only a hash, so it cannot be shown again.

A key has its identity's rights, or with --allow only some of them. It cannot log in, make other keys, or
give an admin's orders.

With --url it prints a connection string, for the Python and JavaScript clients. That holds the key, the stations'
addresses and the authority's certificate, and is as secret as the key.`,
		Example: `  baton key create
  export BATON_URL=$(baton key create --url)
  baton key create --for robot-7 --allow 'lock:lift/*' --expires 720h --label firmware`,
		Args: arguments(0, 0),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("expires") && config.Expires == 0 {
				return fault.Usage.Errorf("--expires must be more than 0; leave it out for a key that works until it is revoked")
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			if asURL {
				url, id, err := c.CreateURL(ctx, config)
				if err != nil {
					return err
				}
				return a.print(url, map[string]string{"url": url, "id": id})
			}
			key, id, err := c.CreateKey(ctx, config)
			if err != nil {
				return err
			}
			return a.print(key, map[string]string{"key": key, "id": id})
		}),
	}
	create.Flags().BoolVar(&asURL, "url", false, "print a connection string, for BATON_URL")
	create.Flags().StringVar(&config.Label, "label", "", "`TEXT` by which to know the key in a listing")
	create.Flags().StringArrayVar(&config.Allow, "allow", nil, "narrow the key to a right, as a `PATTERN` such as lock:lift/*; may be repeated")
	durationVar(create.Flags(), &config.Expires, "expires", "", 0, "how long the key works (default: until it is revoked)")

	cmd := parent("key", "Make, list and revoke bearer keys for the HTTP API", create, &cobra.Command{
		Use:     "list",
		Short:   "List an identity's bearer keys",
		Example: "  baton key list --for robot-7",
		Args:    arguments(0, 0),
		RunE:    a.connected(func(ctx context.Context, c *baton.Client, _ []string) error { return a.listKeys(ctx, c, config.For) }),
	}, &cobra.Command{
		Use:     "revoke ID",
		Short:   "End a bearer key, and the streams that were opened with it",
		Example: "  baton key revoke 3f9c01d2a7b4 --for robot-7",
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			return c.RevokeKey(ctx, config.For, args[0])
		}),
	})
	cmd.PersistentFlags().StringVar(&config.For, "for", "", "the identity's `NAME`, if it is not your own; it needs an admin")
	return cmd
}

type keyObject struct {
	ID       string    `json:"id"`
	Identity string    `json:"identity"`
	Label    string    `json:"label"`
	Creator  string    `json:"creator"`
	Allow    []string  `json:"allow"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
}

func (a *app) listKeys(ctx context.Context, c *baton.Client, of string) error {
	keys, err := c.Keys(ctx, of)
	if err != nil {
		return err
	}
	rows := make([]row, len(keys))
	for i, k := range keys {
		expires := "never"
		if !k.Expires.IsZero() {
			expires = k.Expires.Format(time.DateTime)
		}
		cells := []string{k.ID, cmp.Or(k.Label, "-"), k.Created.Format(time.DateTime), k.Creator, expires, cmp.Or(strings.Join(k.Allow, " "), "all of "+k.Identity+"'s")}
		rows[i] = row{strings.Join(cells, "\t"), keyObject{k.ID, k.Identity, k.Label, k.Creator, append([]string{}, k.Allow...), k.Created.UTC(), k.Expires.UTC()}}
	}
	return a.printTable("ID\tLABEL\tCREATED\tBY\tEXPIRES\tRIGHTS", rows)
}
