package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
)

func (a *app) auctionResultsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "results NAME",
		Short:   "Print each lot's status, winner and price, as CSV",
		Example: "  baton auction results gala > results.csv",
		Args:    arguments(1, 1),
		RunE: a.inAuction(transferPatience, func(ctx context.Context, s sale, _ []string) error {
			if a.json {
				return a.printLots(ctx, s)
			}
			return a.printCSV(ctx, s.WriteResults)
		}),
	}
}

// printCSV prints a CSV file. Excel reads one as UTF-8 only if it starts with a byte-order mark, which would trip up
// many a program that reads a pipe. So the mark goes only at the start of a file on disk, and only if its text needs it.
func (a *app) printCSV(ctx context.Context, write func(context.Context, io.Writer) error) error {
	if !isEmptyFile(a.stdout) {
		return write(ctx, a.stdout)
	}
	var buffer strings.Builder
	if err := write(ctx, &buffer); err != nil {
		return err
	}
	text := buffer.String()
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		text = "\uFEFF" + text
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

func isEmptyFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

func (a *app) auctionExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "export NAME",
		Short:   "Print the signed record of a closed auction, which shows every amount",
		Example: "  baton auction export gala > gala.record",
		Args:    arguments(1, 1),
		RunE: a.inAuction(transferPatience, func(ctx context.Context, s sale, _ []string) error {
			defer a.untilOutput(func() string { return "exporting" })()
			out := bufio.NewWriter(a.stdout)
			if err := errors.Join(s.Export(ctx, out), out.Flush()); err != nil {
				return err
			}
			a.notify("anyone can check this record with `baton auction verify FILE --cluster %s`", s.client.Cluster())
			return nil
		}),
	}
}

func (a *app) auctionVerifyCommand() *cobra.Command {
	var (
		cluster  string
		receipts []string
	)
	cmd := &cobra.Command{
		Use:   "verify FILE [--receipt FILE] [--cluster FINGERPRINT]",
		Short: "Check an exported record, with no server",
		Long: `Check an exported record: every signature, the chain of hashes, and every result by the rules.
It must come from the cluster that --cluster names, or else from that of your credentials. With neither,
the record's own word is taken, and you must compare the fingerprint that is printed with the auctioneer's.`,
		Example: "  baton auction verify gala.record --receipt mine.receipts",
		Args:    arguments(1, 1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.verifyAuction(args[0], cluster, receipts) },
	}
	cmd.Flags().StringArrayVar(&receipts, "receipt", nil, "check that the record has the bids in this `FILE` of receipts; may be repeated")
	cmd.Flags().StringVar(&cluster, "cluster", "", "`FINGERPRINT` of the cluster to trust")
	return cmd
}

// ownCluster returns the fingerprint of the cluster that this user has credentials for, if they have any.
func (a *app) ownCluster() (string, error) {
	found, _ := credentials.Find() // having none is no error here
	path := cmp.Or(a.client.Creds, found)
	if path == "" {
		return baton.AnyCluster, nil
	}
	creds, err := credentials.Load(path)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(creds.Pin), nil
}

func (a *app) verifyAuction(path, cluster string, receiptPaths []string) (err error) {
	if cluster == "" {
		if cluster, err = a.ownCluster(); err != nil {
			return err
		}
	}
	receipts := make([][]byte, len(receiptPaths))
	for i, path := range receiptPaths {
		if receipts[i], err = os.ReadFile(path); err != nil {
			return fault.Invalid.Errorf("cannot read the receipt: %w", err)
		}
	}
	record, err := os.Open(path)
	if err != nil {
		return fault.Invalid.Errorf("cannot read the record: %w", err)
	}
	defer record.Close()
	count := a.newByteCount(context.Background(), "checked")
	v, err := baton.VerifyAuction(io.TeeReader(record, count), cluster, receipts...)
	count.stop()
	if errors.Is(err, fault.WrongCluster) {
		return withExitCode(1, err)
	}
	if err != nil {
		return err
	}
	trusted := cluster != baton.AnyCluster
	whose := "which you trust"
	if !trusted {
		whose = "BY ITS OWN WORD"
		a.notify("nothing here says that cluster %s is the auctioneer's; ask them for its fingerprint, and give it with --cluster", v.Cluster)
	}
	bearers := ""
	if v.BearerBids > 0 {
		bearers = fmt.Sprintf(", %d by a station with the bidder's bearer key", v.BearerBids)
	}
	return a.print(fmt.Sprintf("the record of %q is sound\nlots: %d (%d sold)\nbids: %d (%d signed by a clerk%s)\nreceipts matched: %d\ncluster: %s, %s",
		v.Auction, v.Lots, v.Sold, v.Bids, v.FloorBids, bearers, v.Receipts, v.Cluster, whose),
		map[string]any{
			"auction": v.Auction, "cluster": v.Cluster, "cluster_trusted": trusted, "hub": v.Hub, "steps": v.Steps,
			"lots": v.Lots, "sold": v.Sold, "bids": v.Bids, "floor_bids": v.FloorBids, "bearer_bids": v.BearerBids, "receipts": v.Receipts,
		})
}
