package terraform

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/helm"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// HelmRelease is the type of the Helm provider's one resource.
const HelmRelease = "helm_release"

// chartInputs are the attributes of a release that stay in clear until Chart has read them by their marks.
var chartInputs = []string{"values", "set", "set_list", "set_sensitive"}

// A Chart is what one side of a helm_release installs.
type Chart struct {
	// Name, Version and AppVersion are "" where they are not known.
	Name, Version, AppVersion string
	// IsLocal is set for a folder, whose own values and templates may be anything.
	IsLocal bool
	// Values has none that is sensitive. Secrets holds the text of those, by which to tell where a manifest shows one.
	Values  helm.Values
	Secrets []string
	// Gap is set if nothing that it installs can be told.
	Gap *fact.Gap
}

var archiveEnding = regexp.MustCompile(`(?:-v?\d+\.\d+\.\d+\S*)?\.tgz$|[:@].*$`)

// Chart merges a release's values in the provider's order.
func (v Values) Chart() Chart {
	place := v.Known("chart")
	c := Chart{Name: archiveEnding.ReplaceAllString(path.Base(place), "")}
	c.IsLocal = !v.IsUnread("repository") && !strings.Contains(v.Text("repository")+place, "://") &&
		(strings.Count(place, "/") > 1 || strings.IndexAny(v.Text("repository")+place, "./") == 0)
	if !v.IsUnknown("version") {
		c.Version = v.Known("version")
	}
	if !v.IsAfter {
		// It is a list of one in provider 2.
		metadata := cmp.Or(At(v.Get("metadata"), 0), v.Get("metadata"))
		if text, _ := At(metadata, "app_version").(string); text != hidden {
			c.AppVersion = text
		}
	}
	if why := v.mergeValues(&c); why != "" {
		c.Values = helm.Unknown()
		c.Gap = &fact.Gap{
			Needs: "the objects of " + v.Address + ", " + why,
			Get:   "check the output of helm template in a run without the plan, or check again after the apply", Tried: true,
		}
	}
	// Helm also keeps the last values where it is given none.
	if v.IsAfter && v.Action == Update && c.Gap == nil && !v.Is("reset_values") && (v.Is("reuse_values") || !c.Values.IsSet()) {
		earlier := v.Before().Chart()
		c.Values, c.Secrets, c.Gap = earlier.Values.With(c.Values), append(c.Secrets, earlier.Secrets...), earlier.Gap
	}
	return c
}

func (v Values) marks() any {
	if v.IsAfter {
		return v.afterMarks
	}
	return v.beforeMarks
}

// mergeValues says why they are not known, or returns "".
func (v Values) mergeValues(c *Chart) string {
	const (
		pending = "whose values are known only after apply"
		broken  = "whose values do not parse"
	)
	switch {
	case v.Get("set_wo_revision") != nil || v.IsWritten("set_wo"):
		return "whose write-only values are in no plan"
	case HoldsTrue(At(v.Unknown, "values")), slices.ContainsFunc(chartInputs, v.IsUnknown):
		return pending
	}
	for _, attribute := range chartInputs {
		entries, isList := v.Get(attribute).([]any)
		if !isList && v.Get(attribute) != nil {
			return broken
		}
		for i, entry := range entries {
			marks, ok := At(At(v.marks(), attribute), i), false
			switch unknown := At(At(v.Unknown, attribute), i); {
			case attribute == "values" && HoldsTrue(marks):
				return "whose values are sensitive"
			case attribute == "values":
				ok = c.addFile(entry)
			case At(unknown, "name") == true:
				return pending
			default:
				ok = c.addEntry(entry, HoldsTrue(unknown), attribute == "set_sensitive" || HoldsTrue(marks))
			}
			if !ok {
				return broken
			}
		}
	}
	return ""
}

func (c *Chart) addFile(file any) bool {
	text, isText := file.(string)
	values, ok := helm.Parse(text)
	c.Values = c.Values.With(values)
	return ok && (isText || file == nil)
}

func (c *Chart) addEntry(entry any, isPending, isSensitive bool) (ok bool) {
	name, _ := At(entry, "name").(string)
	text, _ := lenient.Text(At(entry, "value"))
	if list, isList := At(entry, "value").([]any); isList {
		text = "{" + strings.Join(helm.Texts(list), ",") + "}"
	}
	if isSensitive && text != "" {
		parsed, _ := helm.Values{}.Set("secret="+text, true)
		c.Secrets = append(append(c.Secrets, text), parsed.Texts()...)
	}
	// Releases of the provider differ in where they put a literal.
	if sort := At(entry, "type"); isPending || isSensitive || sort == "literal" {
		c.Values, ok = c.Values.Hide(name)
	} else {
		c.Values, ok = c.Values.Set(name+"="+text, sort == "string")
	}
	return ok
}

// RoleInSet returns the ARN of the new role whose resource an entry of set names, or "". The entry is told by its name's ending.
func (v Values) RoleInSet(ending string) string {
	isIt := func(name any) bool { text, _ := name.(string); return strings.HasSuffix(text, ending) }
	var pending []Values
	for _, entry := range v.Blocks("set") {
		if entry.IsUnknown("value") && isIt(entry.Get("name")) {
			pending = append(pending, entry)
		}
	}
	written := v.expression("set")
	if len(pending) != 1 || written == nil || written.ExpressionData == nil {
		return ""
	}
	// Provider 2 has a block for each entry, and provider 3 one expression for all.
	for _, block := range written.NestedBlocks {
		if name := cmp.Or(block["name"], &tfjson.Expression{}); name.ExpressionData != nil && isIt(name.ConstantValue) {
			written = block["value"]
		}
	}
	if arn := v.w.link(v.place(), written, Role).one(v.place()); arn != AfterApply {
		return arn
	}
	return ""
}

// MayServeAnotherCluster reports whether the document has several clusters, or the release twice. Only the provider's
// configuration tells where each is installed, and that is seldom in a plan.
func (v Values) MayServeAnotherCluster() bool {
	count, others := v.w.clusters, v.w.releases[releaseKey(v)]
	if v.Action != Delete {
		others--
	}
	// A cluster that is made while another is deleted takes its place.
	return others > 0 || count[Keep]+count[Update]+count[Replace]+max(count[Create], count[Delete]) > 1
}

var releaseSource = regexp.MustCompile(`: (?:module\..*\.)?` + HelmRelease + `\.`)

// IsOfRelease reports whether a record comes from a helm_release, on either side of a change.
func IsOfRelease(from fact.Origin) bool { return releaseSource.MatchString(from.Source) }

func releaseKey(v Values) string { return v.Text("namespace") + "/" + v.Text("name") }
