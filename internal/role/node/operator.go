package node

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
)

// operatorCertificate is the pair of files in --tls-cert and --tls-key, which may be renewed at any time.
type operatorCertificate struct {
	certFile, keyFile string

	mu         sync.Mutex
	chain, key []byte // what pair was made from
	pair       *tls.Certificate
	complaint  string // the last failure that was logged, so that each is logged once
}

func loadOperatorCertificate(certFile, keyFile string) (*operatorCertificate, error) {
	o := &operatorCertificate{certFile: certFile, keyFile: keyFile}
	_, err := o.reload()
	return o, err
}

// current returns what the files hold now. If that is no usable pair, as halfway through a renewal, it returns the last one that was.
// It reads both files for each handshake, which needs no timer or signal, and follows links and renames alike.
func (o *operatorCertificate) current(log *slog.Logger) *tls.Certificate {
	o.mu.Lock()
	defer o.mu.Unlock()
	if isPipe(o.certFile) || isPipe(o.keyFile) { // it has been read to its end, and opening it again could block
		return o.pair
	}
	changed, err := o.reload()
	if err != nil {
		if err.Error() != o.complaint {
			log.Warn("going on with the earlier certificate", "expires", o.pair.Leaf.NotAfter, "cause", err)
		}
		o.complaint = err.Error()
		return o.pair
	}
	o.complaint = ""
	if changed {
		log.Info("using a new certificate", "file", o.certFile, "expires", o.pair.Leaf.NotAfter)
	}
	return o.pair
}

func (o *operatorCertificate) reload() (changed bool, err error) {
	chain, certErr := files.ReadText(o.certFile)
	key, keyErr := files.ReadText(o.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, o.unusable(err)
	}
	if o.pair != nil && bytes.Equal(chain, o.chain) && bytes.Equal(key, o.key) {
		return false, nil
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return false, o.unusable(err)
	}
	o.chain = chain
	o.key = key
	o.pair = &pair
	return true, nil
}

func (o *operatorCertificate) unusable(cause error) error {
	return fault.Invalid.Errorf("cannot use --tls-cert %s with --tls-key %s: %w", o.certFile, o.keyFile, cause)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}
