// Package userdata reads what an instance's user data will do to make it a node.
// Nothing is run, and of the text only the values that checks use are kept.
package userdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/netip"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

const (
	// MaxSize bounds user data once it is unpacked. EC2 takes 16 KiB, packed.
	MaxSize = 256 << 10
	// maxNesting bounds encodings, MIME parts, scripts and functions inside each other.
	maxNesting = 8

	// maxSteps bounds all the work on one user data, since functions can call each other many times over.
	// A step is a statement, a MIME part, or handling this much text or this many variables.
	maxSteps         = 20_000
	bytesPerStep     = 256
	variablesPerStep = 16
)

// A place is where a piece of user data begins.
type place struct {
	fact.Origin
	// plain is set if the piece's lines are those of the file.
	plain bool
}

func (p place) at(line int) fact.Origin {
	if p.plain {
		p.Line += line - 1
	}
	return p.Origin
}

// of returns the place of a piece of text, which begins at p.
func (p place) of(text, piece string) place {
	if i := strings.Index(text, piece); i >= 0 {
		return place{p.at(1 + strings.Count(text[:i], "\n")), p.plain}
	}
	return place{p.Origin, false}
}

type reader struct {
	*machine.UserData
	// nodeConfig is every NodeConfig merged, or nil.
	nodeConfig *machine.Bootstrap
	// files holds what it writes to the node's disk, by path.
	files map[string]file
	steps int
	// unwrapped counts the layers that were taken off.
	unwrapped int
}

// Embedded reads user data that is one value of a reply or an object, encoded or not.
func Embedded(text string, from fact.Origin) *machine.UserData {
	return parse(text, place{from, false})
}

// File reads user data that stands in a file as it is, from a line on.
func File(text string, from fact.Origin) *machine.UserData {
	return parse(text, place{from, true})
}

func newReader(from fact.Origin) *reader {
	return &reader{UserData: &machine.UserData{From: from}, files: map[string]file{}}
}

var (
	proxySetting  = regexp.MustCompile(`(?i)\bhttps?[_-]proxy\b`)
	bootstrapLine = regexp.MustCompile("(?m)" + BootstrapLine)
)

func parse(text string, at place) *machine.UserData {
	r := newReader(at.Origin)
	text, at = r.unwrap(text, at)
	if len(text) > MaxSize {
		r.Format = machine.Unrecognised
		r.lose("is too long to follow")
		return r.UserData
	}
	r.UsesProxy, r.HasBootstrapLine = proxySetting.MatchString(text), len(bootstrapLine.FindAllStringIndex(text, 2)) == 1
	switch r.Format = formatOf(text); r.Format {
	case machine.Multipart:
		r.multipart(text, at, 0)
	case machine.NodeConfig:
		r.addNodeConfigs(text, at)
	case machine.TOML:
		r.bottlerocket(text, at)
	case machine.PowerShell:
		r.powershell(text, at)
	case machine.NoUserData:
	default:
		r.forCloudInit(text, at)
	}
	r.finishFiles()
	if r.nodeConfig != nil {
		r.Bootstraps = append(r.Bootstraps, r.nodeConfig)
	}
	r.noteSpeltOnce(text)
	return r.UserData
}

func (r *reader) noteSpeltOnce(text string) {
	for _, b := range r.Bootstraps {
		for _, setting := range append(b.KubeletFlags.All("cluster-dns"), b.Settings[machine.DNSAddress], b.Settings[machine.ServiceRange], b.KubeletConfig[machine.ClusterDNS]) {
			address, _, _ := strings.Cut(setting.Value, "/")
			if _, err := netip.ParseAddr(address); err == nil && Replace(setting.Value, "").Count(text) == 1 {
				r.SpeltOnce = append(r.SpeltOnce, setting.Value)
			}
		}
	}
}

// unseen notes the first thing that could not be followed.
func (r *reader) unseen(what string) {
	if r.Unseen == "" {
		r.Unseen = what
	}
}

// lose is unseen for a part of the user data itself, which may do anything to the kubelet's files.
func (r *reader) lose(what string) {
	r.unseen(what)
	r.Edits = true
}

// spend counts steps against the bound, and reports whether there are any left.
func (r *reader) spend(steps int) bool {
	r.steps += steps
	if r.steps > maxSteps {
		r.lose("is too long to follow")
	}
	return r.steps <= maxSteps
}

func (r *reader) forCloudInit(text string, at place) {
	switch formatOf(text) {
	case machine.ShellScript:
		newShell(r).run(text, at)
	case machine.CloudConfig:
		r.cloudConfig(text, at)
	case machine.NoUserData:
	default:
		r.unseen("holds something in a format that is not read")
	}
}

// unwrap takes off base64 and gzip, in any order.
func (r *reader) unwrap(text string, at place) (string, place) {
	for range maxNesting {
		if !r.spend(1 + len(text)/bytesPerStep) {
			break
		}
		inner, wrapped := unwrapOnce(text)
		if !wrapped {
			break
		}
		r.unwrapped++
		r.Packed = r.Packed || r.unwrapped > 1 || strings.HasPrefix(text, "\x1f\x8b")
		text, at.plain = inner, false
	}
	return strings.TrimPrefix(text, "\ufeff"), at
}

func unwrapOnce(text string) (string, bool) {
	if strings.HasPrefix(text, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(strings.NewReader(text))
		if err != nil {
			return "", false
		}
		inner, err := io.ReadAll(io.LimitReader(unzipped, MaxSize+1))
		return string(inner), err == nil && len(inner) <= MaxSize
	}
	inner, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	return string(inner), err == nil && len(inner) > 0
}

var (
	mimeHeader   = regexp.MustCompile(`(?i)^\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?Content-Type:\s*multipart/`)
	tomlSettings = regexp.MustCompile(`(?m)^[ \t]*(?:\[settings[\].]|settings\.[\w".-]+[ \t]*=)`)
	nodeConfigID = regexp.MustCompile(`apiVersion"?:\s*["']?node\.eks\.aws/`)
	powershellID = regexp.MustCompile(`(?im)^\s*(?:<persist>.*)?<powershell>`)
)

func formatOf(text string) machine.Format {
	start := strings.TrimSpace(text)
	switch {
	case start == "":
		return machine.NoUserData
	case strings.HasPrefix(start, "#!"), strings.HasPrefix(start, "#cloud-boothook"):
		return machine.ShellScript
	case strings.HasPrefix(start, "#cloud-config-"), strings.HasPrefix(start, "## template:"): // archives, patches and Jinja
		return machine.Unrecognised
	case strings.HasPrefix(start, "#cloud-config"):
		return machine.CloudConfig
	case mimeHeader.MatchString(text):
		return machine.Multipart
	case powershellID.MatchString(text):
		return machine.PowerShell
	case tomlSettings.MatchString(text):
		return machine.TOML
	case nodeConfigID.MatchString(text):
		return machine.NodeConfig
	}
	return machine.Unrecognised
}

var (
	// Kubernetes objects and prose quote user data too, so a file's own has to begin as user data does.
	fileStart = regexp.MustCompile(
		`(?i)^\s*(?:#!|#cloud-|(?:(?:#.*|<!--.*-->)\s*\n\s*)*<(?:powershell|persist)>|MIME-Version:|Content-Type:\s*multipart/)`)
	tomlStart      = regexp.MustCompile(`^\s*(?:#.*\n\s*)*(?:\[settings[\].]|settings\.)`)
	bareNodeConfig = regexp.MustCompile(`(?m)^(?:apiVersion|(?:\{.*|[ \t]{0,4})"apiVersion"):\s*["']?node\.eks\.aws/`)
	// Other tools' files have a table of settings too.
	bottlerocketTable = regexp.MustCompile(
		`settings\.(?:kubernetes|kernel|network|ntp|pki|aws|host-containers|bootstrap-co|container-r)`)
)

// Recognise reports whether the head of a file is user data, encoded or not.
func Recognise(head []byte) bool {
	const glance = 4096
	if !bytes.ContainsAny(bytes.TrimSpace(head[:min(len(head), 256)]), " :{#<[") {
		text, _ := newReader(fact.Origin{}).unwrap(string(head), place{})
		head = []byte(text)
	}
	start := head[:min(len(head), glance)]
	return fileStart.Match(start) || (tomlStart.Match(start) && bottlerocketTable.Match(head)) ||
		(bytes.Contains(start, []byte("node.eks.aws/")) && bareNodeConfig.Match(start))
}
