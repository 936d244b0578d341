// Package redact shortens values that may be secret, and recognises those that were hidden by hand.
package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

// The key never leaves the process, so a fingerprint cannot be used to test guesses at its value.
var fingerprintKey = []byte(rand.Text())

var fingerprint = regexp.MustCompile(Cut + `#([0-9a-f]{8})[0-9a-f]{16}`)

// Fingerprint stands for a value that is only ever compared with others.
func Fingerprint(value string) string {
	sum := func(text string) string {
		mac := hmac.New(sha256.New, fingerprintKey)
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	// The first part tells which process made it.
	return Cut + "#" + sum("")[:8] + sum("=" + value)[:16]
}

// AreComparable is false for fingerprints from two processes, such as a snapshot's and a manifest's.
func AreComparable(a, b string) bool {
	first, second := fingerprint.FindStringSubmatch(a), fingerprint.FindStringSubmatch(b)
	return first == nil || second == nil || first[1] == second[1]
}

// Shown returns a value as reports have it: without fingerprints, which differ from run to run.
func Shown(value string) string { return fingerprint.ReplaceAllString(value, Cut) }
