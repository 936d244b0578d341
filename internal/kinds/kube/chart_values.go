package kube

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/helm"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An upgrade is a known chart with what a release gave it, and what it gives it now. For a new release was is empty.
type upgrade struct {
	*chart
	release Release
	was, is terraform.Chart
}

// fromValues returns what a known chart makes of the release's values.
func (r Release) fromValues(v terraform.Values, given terraform.Chart) (ChartController, bool) {
	fresh := upgrade{chart: charts[given.Name], release: r, is: given}
	// A post-renderer may change anything. It is a list in provider 2.
	renderer := v.Get("postrender")
	if fresh.chart == nil || !fresh.isUnderstood() || v.IsUnknown("postrender") || len(helm.Texts(renderer)) > 0 {
		return ChartController{}, false
	}
	u := fresh
	if v.IsAfter && isUpgrade(v) {
		if u.was = v.Before().Chart(); u.was.Name != given.Name {
			return ChartController{}, false
		}
	}
	piece := ChartController{
		Release: r, Software: u.software, IsNew: u.was.Name == "",
		Fresh: fresh.workloadFor(v), Container: u.containerChange(), Account: u.accountChange(v),
	}
	for kind, paths := range u.brings {
		if piece.IsNew || slices.ContainsFunc(paths, u.changes) {
			piece.Brings = append(piece.Brings, kind)
		}
	}
	xslices.SortBy(piece.Brings, snapshot.Kind.Name)
	return piece, true
}

func (u upgrade) sets(path string) bool { return u.is.Values.At(path).IsSet() }

func (u upgrade) changes(path string) bool {
	return !u.is.Values.At(path).Equals(u.was.Values.At(path))
}

// isUnderstood is false for a chart that only has the name of the known one, and for values that hide its objects' names.
func (u upgrade) isUnderstood() bool {
	provider, isKnown := u.is.Values.At("cloudProvider").Text()
	_, hasName := u.workloadName(u.is.Values)
	_, _, hasAccount := u.accountIn(u.is.Values)
	hasNeeds := slices.ContainsFunc(u.needs, u.sets) || (u.needs == nil && !u.is.IsLocal)
	wrapsIt := u.sets(u.is.Name)
	return hasName && hasAccount && hasNeeds && !wrapsIt && !slices.ContainsFunc(u.unless, u.sets) &&
		isKnown && cmp.Or(provider, "aws") == "aws"
}

// workloadName mirrors the charts' template fullname.
func (u upgrade) workloadName(values helm.Values) (name string, isKnown bool) {
	const longest = 63
	full, hasFull := values.At("fullnameOverride").Text()
	own, hasOwn := values.At("nameOverride").Text()
	own = cmp.Or(own, u.name)
	name = u.release.Name + "-" + own
	if u.release.Name == own || (u.software != Autoscaler && strings.Contains(u.release.Name, own)) {
		name = u.release.Name
	}
	name = cmp.Or(u.workload, full, name)
	return strings.TrimSuffix(name[:min(len(name), longest)], "-"), hasFull && hasOwn
}

// accountIn returns the ServiceAccount of the controller's pods, and whether the chart makes it.
func (u upgrade) accountIn(values helm.Values) (name string, isMade, isKnown bool) {
	name, hasName := values.At(u.accountValues + ".name").Text()
	create, hasCreate := values.At(u.accountValues + ".create").Text()
	fallback, hasFallback := u.workloadName(values)
	if create == "false" {
		fallback = "default"
	}
	isMade = create != "false"
	if rights, _ := values.At("rbac.create").Text(); u.software == Autoscaler && rights == "false" {
		isMade = false
	}
	return cmp.Or(name, u.account, fallback), isMade, hasName && hasCreate && hasFallback
}

func (u upgrade) metaFor(name string, v terraform.Values) Meta {
	return Meta{
		Namespace: u.release.Namespace, Name: name, Proposed: v.IsAfter, From: v.From(),
		Manager: u.release.mark(),
	}
}

// workloadFor returns the Deployment as far as the values that are read tell it.
func (u upgrade) workloadFor(v terraform.Values) *Workload {
	name, _ := u.workloadName(u.is.Values)
	account, _, _ := u.accountIn(u.is.Values)
	container := u.container
	container.HasCallSettings, container.HasPathSettings = snapshot.Keep(true), snapshot.Keep(true)
	w := &Workload{
		Meta: u.metaFor(name, v), Containers: []Container{u.containerChange().appliedTo(container)}, ServiceAccount: account,
		Count: snapshot.Keep(PodCount{Desired: 1}), Refusal: snapshot.Keep[*Condition](nil),
		Hosting: snapshot.Keep(&Hosting{}), Access: snapshot.Keep[*PodAccess](nil), Settings: snapshot.Keep[*Settings](nil),
		HasGitRepo: snapshot.Keep(false),
	}
	if !v.IsAfter { // nothing says that a pod is missing
		w.Count = snapshot.Keep(PodCount{Desired: 1, Ready: 1})
	}
	setsAny := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return u.sets(u.prefix + name) })
	}
	if !setsAny("podLabels") {
		w.PodLabels = snapshot.Keep(
			map[string]string{"app.kubernetes.io/name": u.name, "app.kubernetes.io/instance": u.release.Name},
		)
	}
	if setsAny("nodeSelector", "affinity", "tolerations", "hostNetwork") {
		w.Placement = Placement{Selector: map[string]string{placeholder.Unfilled: placeholder.Unfilled}, Entangled: true}
	}
	// Where it pulls from is the one thing that its image is asked besides its name and tag.
	if repository := strings.TrimSuffix(u.tagValue, "tag") + "repository"; u.sets(repository) {
		w.Containers[0].Image = placeholder.Unfilled + w.Containers[0].Image[strings.IndexByte(u.container.Image, '/'):]
	}
	return w
}

// unknownSetting returns what stands for a value that is not known, in a flag or in a variable.
func unknownSetting(isFlag bool) string {
	if isFlag {
		return "$(" + redact.Cut + ")"
	}
	return redact.SetElsewhere
}

func (u upgrade) containerChange() ContainerChange {
	change := ContainerChange{Flags: map[string]string{}, Env: map[string]string{}}
	for _, option := range Options[u.software] {
		u.changeOption(&change, option)
	}
	for path, name := range u.hides {
		if isFlag := name == strings.ToLower(name); u.changes(path) && isFlag {
			change.Flags[name] = unknownSetting(true)
		} else if u.changes(path) {
			change.Env[name] = unknownSetting(false)
		}
	}
	if u.software == Autoscaler {
		u.changeDiscovery(&change)
	}
	for _, path := range u.variables {
		u.changeVariables(&change, path)
	}
	if tag := u.tag(); u.changes(u.tagValue) || (u.is.Version != u.was.Version && !u.sets(u.tagValue)) || u.was.Name == "" {
		change.Tag = &tag
	}
	return change
}

func (u upgrade) changeOption(change *ContainerChange, option Option) {
	if option.ChartValue == "" {
		return
	}
	value, isKnown := u.optionIn(u.is, option)
	// What the chart never wrote may have been set in another way, and Helm leaves it.
	if earlier, wasKnown := u.optionIn(u.was, option); isKnown && wasKnown && value+earlier == "" {
		return
	}
	// Karpenter has flags too, which its chart does not use.
	isFlag := option.Flag != "" && u.software != Karpenter
	switch {
	case !isKnown || !plainSetting.MatchString(value):
		value = unknownSetting(isFlag)
	case option.Tie == TieEndpoint:
		value = keptEndpoint(value)
	}
	if isFlag {
		change.Flags[option.Flag] = value
	} else {
		change.Env[option.Variables[0]] = value
	}
}

func (u upgrade) optionIn(given terraform.Chart, option Option) (value string, isKnown bool) {
	values := given.Values.At(option.ChartValue)
	if u.software == Autoscaler && given.Name != "" && !slices.Contains(given.Values.Keys(), option.ChartValue) {
		switch {
		case hasDefaultRegion.MatchString(given.Version):
			return "us-east-1", !values.IsUnknown()
		case !chartVersion.MatchString(given.Version):
			return "", false
		}
	}
	return values.Text()
}

// changeDiscovery gives the autoscaler the tags that its chart asks for by default.
func (u upgrade) changeDiscovery(change *ContainerChange) {
	const path, prefix = "autoDiscovery.clusterName", "k8s.io/cluster-autoscaler/"
	name, isKnown := u.is.Values.At(path).Text()
	hasOwnTags := u.sets("autoDiscovery.tags") || u.sets("extraArgs."+discoveryFlag)
	switch {
	case !u.changes(path) && (hasOwnTags || change.Flags[discoveryFlag] == ""):
	case !isKnown || hasOwnTags || !plainSetting.MatchString(name):
		change.Flags[discoveryFlag] = unknownSetting(true)
	case name == "":
		change.Flags[discoveryFlag] = ""
	default:
		change.Flags[discoveryFlag] = "asg:tag=" + prefix + "enabled," + prefix + name
	}
}

// changeVariables keeps the values of those that give an Option, and of the others only that they are set.
func (u upgrade) changeVariables(change *ContainerChange, path string) {
	if !u.changes(path) {
		return
	}
	was, _ := variablesIn(u.was.Values.At(path))
	is, isWhole := variablesIn(u.is.Values.At(path))
	change.HasMoreVariables = change.HasMoreVariables || !isWhole
	for name := range was {
		if _, remains := is[name]; !remains && change.Env[name] == "" && u.readsVariable(name) {
			change.Env[name] = ""
		}
	}
	for name, values := range is {
		gives := func(option Option) bool { return option.Tie != TieEndpoint && slices.Contains(option.Variables, name) }
		switch value, isKnown := values.Text(); {
		case !u.readsVariable(name) || values.Equals(was[name]):
		case isKnown && plainSetting.MatchString(value) && slices.ContainsFunc(Options[u.software], gives):
			change.Env[name] = value
		default:
			change.Env[name] = unknownSetting(false)
		}
	}
}

func (u upgrade) readsVariable(name string) bool {
	return variablesInUse[name] || variablesSeen[name] || variablesOfSoftware[u.software][name]
}

// variablesIn reads a map of names or a container's env, and reports whether that names them all.
func variablesIn(values helm.Values) (byName map[string]helm.Values, isWhole bool) {
	byName = map[string]helm.Values{}
	for _, name := range values.Keys() {
		byName[name] = values.Member(name)
	}
	isWhole = len(byName)+len(values.Elements()) > 0 || !values.IsSet()
	for _, entry := range values.Elements() {
		name, _ := entry.Member("name").Text()
		isWhole, byName[name] = isWhole && name != "", entry.Member("value")
		if entry.Member("valueFrom").IsSet() {
			byName[name] = entry.Member("valueFrom")
		}
	}
	return byName, isWhole
}

var releaseTag = regexp.MustCompile(`^v?\d{1,4}\.\d{1,4}(?:\.\d{1,4})?\b`)

// tag returns the controller's version, or "" if that is not known.
func (u upgrade) tag() string {
	text, _ := u.is.Values.At(u.tagValue).Text()
	switch {
	case u.sets(u.tagValue):
		return releaseTag.FindString(text)
	case u.is.AppVersion != "" || u.tagOf == nil:
		return releaseTag.FindString(u.is.AppVersion)
	}
	return u.tagOf(u.is.Version)
}

func (u upgrade) accountChange(v terraform.Values) AccountChange {
	name, isMade, _ := u.accountIn(u.is.Values)
	oldName, wasMade, wasKnown := u.accountIn(u.was.Values)
	change := AccountChange{
		Fresh:     &ServiceAccount{Meta: u.metaFor(name, v), HasPullSecret: snapshot.Keep(false)},
		IsMade:    isMade,
		IsRenamed: u.was.Name == "" || !wasKnown || name != oldName,
		WasMade:   wasMade && u.was.Name != "",
	}
	if u.sets(u.accountValues + ".imagePullSecrets") {
		change.Fresh.HasPullSecret = snapshot.Keep(true)
	}
	annotation := func(key string, into *string) (isWritten bool) {
		is, was := u.is.Values.At(u.accountValues+".annotations").
			Member(key),
			u.was.Values.At(u.accountValues+".annotations").
				Member(key)
		text, isKnown := is.Text()
		if is.IsUnknown() && key == roleAnnotation {
			text = v.RoleInSet("role-arn")
			isKnown = text != ""
		}
		*into, change.IsUnknown = text, change.IsUnknown || !isKnown
		return is.IsSet() || was.IsSet()
	}
	change.SetsRole = annotation(roleAnnotation, &change.Fresh.Role)
	change.SetsAudience = annotation(audienceAnnotation, &change.Fresh.Audience)
	return change
}

// A ContainerChange is what a release's values do to its controller's container. A flag or variable that is "" goes.
type ContainerChange struct {
	Flags map[string]string `json:"Flags"`
	Env   map[string]string `json:"Env"`
	// HasMoreVariables is set if it gets variables that are not named.
	HasMoreVariables bool `json:"HasMoreVariables"`
	// Tag is nil if the image stays, and points to "" if its new version is not known.
	Tag *string `json:"Tag"`
}

func (change ContainerChange) appliedTo(c Container) Container {
	laidOver := func(present, later map[string]string) map[string]string {
		all := maps.Collect(maps.All(present))
		maps.Copy(all, later)
		maps.DeleteFunc(all, func(name, value string) bool { _, isLater := later[name]; return isLater && value == "" })
		return all
	}
	c.Flags, c.Env = laidOver(c.Flags, change.Flags), laidOver(c.Env, change.Env)
	c.EnvFrom = c.EnvFrom || change.HasMoreVariables
	if change.Tag != nil {
		image, _, _ := strings.Cut(c.Image, "@")
		c.Image = strings.TrimSuffix(strings.TrimSuffix(image, ":"+c.Tag())+":"+*change.Tag, ":")
	}
	return c
}
