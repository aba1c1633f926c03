package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/disk/backup"
	"github.com/baton/baton/internal/role/hub"
)

func (a *app) backupCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the hubs' state in a file, while they run",
		Long: `Save all that the hubs have acknowledged in a file, for "baton restore". It needs an admin, and a way to dial a hub.

The file holds the key of the cluster's authority, so keep it as secret as a hub's disk.
If the hubs have lost their majority for good, stop one that is left and give its directory with --data.`,
		Example: `  baton backup monday.backup
  baton backup last.backup --data /var/lib/baton`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" {
				return fault.Usage.Errorf("a backup holds secrets, so it is not printed; name a file")
			}
			if f.data == "" {
				return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
					return a.saveBackup(ctx, args[0], func(w io.Writer) (time.Time, error) {
						began := time.Now()
						return began, c.Backup(ctx, w)
					})
				})(cmd, args)
			}
			return a.saveBackup(cmd.Context(), args[0], func(w io.Writer) (time.Time, error) { return hub.BackUpStopped(f.data, w, a.logger(&f)) })
		},
	}
	cmd.Flags().StringVar(&f.data, "data", "", "read the data `DIR` of a stopped hub, and ask no cluster")
	return cmd
}

func (a *app) saveBackup(ctx context.Context, path string, write func(io.Writer) (time.Time, error)) error {
	var taken time.Time
	count := a.newByteCount(ctx, "saved")
	size, err := backup.Save(path, func(file io.Writer) (err error) {
		taken, err = write(io.MultiWriter(file, count))
		return err
	})
	count.stop()
	if err != nil {
		return err
	}
	return a.print(fmt.Sprintf("saved %s: %d bytes, as of %s", path, size, exactTime(taken)),
		map[string]any{"file": path, "bytes": size, "time": exactTime(taken)})
}

func exactTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
