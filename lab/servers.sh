# shellcheck shell=bash
# Starts etcd, the Kubernetes control plane and moto. Sourced by run, inside its namespaces.
# Each test starts a cloud controller of its own, which needs the id of that test's VPC.

work=${KUBESEAM_LAB:?}

export KUBECONFIG=$work/kubeconfig KUBESEAM_LAB_NODE=${lab:?}/node KUBESEAM_LAB_DEPLOY=$lab/../deploy
export AWS_ENDPOINT_URL=http://127.0.0.1:5000 AWS_EC2_METADATA_DISABLED=true AWS_PAGER=
export AWS_ACCESS_KEY_ID=lab AWS_SECRET_ACCESS_KEY=lab AWS_DEFAULT_REGION=us-east-1

declare -A pids

start() {
	local name=$1
	shift
	"$@" >"$work/$name.log" 2>&1 &
	pids[$name]=$!
}

# await retries a command while a server starts, and otherwise shows the end of a server's log.
await() {
	local name=$1 deadline=$((SECONDS + 120))
	shift
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)) || ! kill -0 "${pids[$name]}" 2>/dev/null; then
			tail -n 30 "$work/$name.log" >&2
			fail "$name did not come up"
		fi
		sleep 0.3
	done
}

certificate() {
	local name=$1 subject=$2
	shift 2
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
		-keyout "$work/$name.key" -out "$work/$name.crt" -subj "$subject" "$@" 2>"$work/openssl.log" ||
		fail "openssl: $(<"$work/openssl.log")"
}

make_credentials() {
	local signed=(-CA "$work/ca.crt" -CAkey "$work/ca.key" -addext 'basicConstraints=critical,CA:FALSE')
	certificate ca /CN=lab
	# The joins go through forwarders at the other two addresses.
	certificate apiserver /CN=kube-apiserver "${signed[@]}" -addext subjectAltName=DNS:kubernetes,IP:127.0.0.1,IP:10.30.0.1,IP:10.30.0.2
	certificate admin /O=system:masters/CN=admin "${signed[@]}"
	openssl genrsa -out "$work/service-accounts.key" 2048
	{
		kubectl config set-cluster lab --server https://127.0.0.1:6443 --certificate-authority "$work/ca.crt"
		kubectl config set-credentials admin --client-certificate "$work/admin.crt" --client-key "$work/admin.key"
		kubectl config set-context lab --cluster lab --user admin
		kubectl config use-context lab
	} >/dev/null
}

# A test that stops an API server runs a second one, on another port. With another prefix in etcd it is another cluster.
run_api_server() {
	exec kube-apiserver --secure-port "${1:-6443}" --etcd-servers http://127.0.0.1:2379 --etcd-prefix "${2:-/registry}" \
		--bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
		--tls-cert-file "$work/apiserver.crt" --tls-private-key-file "$work/apiserver.key" \
		--client-ca-file "$work/ca.crt" --authorization-mode Node,RBAC --service-cluster-ip-range 10.96.0.0/16 \
		--enable-bootstrap-token-auth --allow-privileged --kubelet-preferred-address-types InternalIP \
		--kubelet-client-certificate "$work/admin.crt" --kubelet-client-key "$work/admin.key" \
		--service-account-issuer https://kubernetes.default.svc \
		--service-account-key-file "$work/service-accounts.key" --service-account-signing-key-file "$work/service-accounts.key"
}

# No container runs and Nodes come and go, so the endpoint of CoreDNS is written by hand, in a slice that no controller manages.
add_cluster_dns() {
	kubectl create service clusterip kube-dns --namespace kube-system --tcp 53 --clusterip 10.96.0.10 >/dev/null
	kubectl create --filename - >/dev/null <<-END
		apiVersion: discovery.k8s.io/v1
		kind: EndpointSlice
		metadata: {name: kube-dns, namespace: kube-system, labels: {kubernetes.io/service-name: kube-dns}}
		addressType: IPv4
		ports: [{name: "53", port: 53}]
		endpoints: [{addresses: [100.96.255.10], conditions: {ready: true}}]
	END
}

start_servers() {
	# Test data holds private addresses, and real components dial what they are given.
	[[ $$ == 1 && -z $(ip -o link show up) && -z $(ip route show) ]] || fail "not in a namespace of its own"
	ip link set lo up

	start moto env MOTO_AMIS_PATH="$lab/amis.json" python -B "$lab/moto_server.py" 5000
	start etcd etcd --data-dir "$work/etcd" --unsafe-no-fsync --log-level warn \
		--listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
		--listen-peer-urls http://127.0.0.1:2380
	make_credentials
	start kube-apiserver run_api_server
	await kube-apiserver kubectl get --raw /readyz
	# Most Nodes have no kubelet, so the controller that would mark them as lost is off.
	start kube-controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" \
		--secure-port 0 --leader-elect=false --controllers '*,bootstrapsigner,-node-lifecycle-controller' \
		--cluster-signing-cert-file "$work/ca.crt" --cluster-signing-key-file "$work/ca.key" \
		--kube-api-qps 500 --kube-api-burst 500 \
		--service-account-private-key-file "$work/service-accounts.key" --root-ca-file "$work/ca.crt"
	await kube-controller-manager kubectl get serviceaccount default
	add_cluster_dns
	await moto aws sts get-caller-identity
}
