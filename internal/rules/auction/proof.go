package auction

import (
	"crypto/x509"
	"encoding/json"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// openProof returns what a proof says and which hub says it, if that is a hub of the pinned cluster.
// The certificate need only have been good when the step was taken, so a proof does not expire.
func openProof(proof *proto.AuctionProof, pin []byte) (mark *proto.AuctionMark, hub string, err error) {
	mark = new(proto.AuctionMark)
	if err := proto.Unmarshal(proof.GetMark().GetPayload(), mark); err != nil {
		return nil, "", fault.Invalid.Errorf("it is malformed")
	}
	var chain []*x509.Certificate
	for _, der := range proof.Certificates {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, "", fault.Invalid.Errorf("its certificate is malformed")
		}
		chain = append(chain, certificate)
	}
	signer, err := identity.Certified(chain, pin, time.Unix(0, mark.Time))
	if err != nil || signer.Role != proto.Role_ROLE_HUB || signer.Name != proof.Mark.GetSigner() {
		return nil, "", fault.Invalid.Errorf("it is not signed by a hub of cluster %s", identity.ShortPin(pin))
	}
	return mark, signer.Name, identity.Unseal(proof.Mark, signer.Key, ForProof, pin, mark)
}

type receiptFile struct {
	Receipt []byte `json:"receipt"`
}

// FormatReceipt returns a receipt as it is saved.
func FormatReceipt(proof *proto.AuctionProof) ([]byte, error) {
	encoded, err := proto.Marshal(proof)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(receiptFile{encoded})
	return append(text, '\n'), err
}

// newDecoder reads JSON however a shell or an editor saved it.
func newDecoder(r io.Reader) *json.Decoder {
	return json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

// readReceipts returns every receipt in a file, which must have one.
func readReceipts(r io.Reader) (proofs []*proto.AuctionProof, err error) {
	in := newDecoder(r)
	for {
		var file receiptFile
		proof := new(proto.AuctionProof)
		err := in.Decode(&file)
		switch {
		case err == io.EOF && len(proofs) > 0:
			return proofs, nil
		case err != nil || proto.Unmarshal(file.Receipt, proof) != nil || proof.Mark == nil:
			return nil, fault.Invalid.Errorf("that is not a receipt; one is saved by `baton auction bid --receipt FILE`, or from the bidder's page")
		}
		proofs = append(proofs, proof)
	}
}
