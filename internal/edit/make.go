package edit

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/redact"
)

// The annotations and values that edits write.
const (
	ResyncKey  = "kubeseam.io/resync"
	CopyKey    = "kubeseam.io/copy-of"
	RestartKey = "kubectl.kubernetes.io/restartedAt"
	// Now stands for the time of the restart, until it is made.
	Now = "now"
	// Latest asks EC2 for the newest version of a launch template.
	Latest = "$Latest"
	// NewVersion stands for the one that a fix makes, whose number is not known ahead, since EC2 never uses one again.
	NewVersion = "the new one"
	// NoMap is the Base of a line for an aws-auth that does not exist.
	NoMap = "no ConfigMap"
	// NameVariable is kubeseam's own, so that no variable of the pod is overwritten. Of two flags the last wins.
	NameVariable = "OWN_NODE_NAME"
	NameFlag     = "--hostname-override=$(" + NameVariable + ")"
)

// SetTag changes a tag of a resource of the kind.
func SetTag(r *aws.Resource, kind, key string, to Value) Edit {
	return Edit{Kind: Tag, Target: kind + "/" + r.ID, Field: key, Old: In(r.Tags, key), New: to}
}

// Annotate sets an annotation of an object of the kind.
func Annotate(kind string, object *kube.Meta, key, value string) Edit {
	old := In(object.Annotations, key)
	old.Text = redact.Shown(old.Text)
	return Edit{Kind: Annotation, Target: kind + "/" + object.Key(), Field: key, Old: old, New: To(value)}
}

// Nudge makes a controller look at an object again. Any changed annotation will do, and the resource version differs every time.
func Nudge(kind string, object *kube.Meta) Edit {
	e := Annotate(kind, object, ResyncKey, cmp.Or(object.ResourceVersion, "1"))
	e.Kind = Resync
	return e
}

// RollOut restarts the pods of a DaemonSet.
func RollOut(key string) Edit {
	return Edit{Kind: Restart, Target: "daemonset/" + key, Field: RestartKey, New: To(Now)}
}

// CopyClass makes a StorageClass like another, except that it waits for the pod.
func CopyClass(model, name string) Edit {
	return Edit{Kind: ClassCopy, Target: "storageclass/" + name, New: To("a copy of " + model + " with WaitForFirstConsumer"), Base: model}
}

// Allow adds a rule to a security group. The direction is ingress or egress.
func Allow(group, direction string, rule aws.GroupRule) Edit {
	rule.Ports = inet.PortsOf(ProtocolName(rule.Protocol), rule.From, rule.To)
	field := fmt.Sprintf("%s %s %d-%d %s", direction, ProtocolName(rule.Protocol), rule.From, rule.To, cmp.Or(rule.Group, rule.Range.String()))
	return Edit{Kind: Rule, Target: "securitygroup/" + group, Field: field, New: To("allow")}
}

// ProtocolName returns a protocol as EC2 takes it.
func ProtocolName(protocol inet.Protocol) string {
	if protocol.HasPorts() {
		return strings.ToLower(protocol.String())
	}
	return strconv.Itoa(int(protocol))
}

// PortRange returns the ports as EC2 takes them, which is as -1 for a protocol that has none.
func PortRange(ports inet.Ports) (from, to int32) {
	if ports.Protocol.HasPorts() {
		return ports.From, ports.To
	}
	return -1, -1
}

// Rule returns what was given to Allow.
func (e Edit) Rule() (direction string, rule aws.GroupRule, err error) {
	var protocol, peer string
	var from, to int32
	if _, err := fmt.Sscanf(e.Field, "%s %s %d-%d %s", &direction, &protocol, &from, &to, &peer); err != nil || (direction != "ingress" && direction != "egress") {
		return "", rule, fmt.Errorf("%q is no security group rule", e.Field)
	}
	rule.Ports = inet.PortsOf(protocol, from, to)
	if rule.Range, err = netip.ParsePrefix(peer); err != nil {
		rule.Group = peer
	}
	return direction, rule, nil
}

// NameSource returns the variable that a ProxyName edit gives its container.
func NameSource() map[string]any {
	return object{"name": NameVariable, "valueFrom": object{"fieldRef": object{"fieldPath": "spec.nodeName"}}}
}

// VersionNote is the description of the launch template version that a UserData edit makes.
func (e Edit) VersionNote() string { return notePrefix(e.Base) + e.Field + " " + e.New.Text }

func notePrefix(base string) string { return "kubeseam: version " + base + " with " }

// IsVersionNote reports whether a description is that of a version which was made from base.
func IsVersionNote(description, base string) bool {
	return strings.HasPrefix(description, notePrefix(base))
}
