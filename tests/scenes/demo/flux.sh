# shellcheck shell=bash
# The Flux Kustomization that delivers the shop of the sample fleet.
#
# Flux's controllers cannot run without a registry, so the scene writes their statuses as they would.

shop_repository=https://git.example/shop/deploy
old_commit=3b1d6a4c90e2f75d8a41c6b07e9f2d35a8c4e611
# cli/src/servers/demo.rs names this one.
new_commit=870efcb52d19a7e4c3f08b6d51a92e7c04f3b8d6

install_flux_crds() {
  local flux
  flux=$(type -P flux || tests/packaging path flux)
  "$flux" install --export --components source-controller,kustomize-controller |
    awk -v RS='\n---\n' '/\nkind: CustomResourceDefinition\n/ { print "---\n" $0 }' | quietly create -f -
  quietly wait --for condition=Established crd --all
  quietly create namespace flux-system
}

# flux_status KIND JQ: merges into the status of the shop's object. In the filter, `condition` makes one as of now.
flux_status() {
  namespace=flux-system quietly patch "$1/shop" --subresource status --type merge -p "$(jq -n "
    def condition(\$type; \$status; \$reason; \$message):
      {\$type, \$status, \$reason, \$message, observedGeneration: 1, lastTransitionTime: (now | todate)};
    {status: ({observedGeneration: 1} + ($2))}")"
}

flux_fetched() {
  local stored="stored artifact for revision 'main@sha1:$1'" path=gitrepository/flux-system/shop/$1.tar.gz
  flux_status gitrepository "{
    artifact: {revision: \"main@sha1:$1\", digest: \"sha256:$(sha256sum <<<"$1" | cut -c -64)\", path: \"$path\",
      url: \"http://source-controller.flux-system.svc.cluster.local./$path\", lastUpdateTime: (now | todate)},
    conditions: [condition(\"Ready\", \"ArtifactInStorage\"; \"True\"; \"Succeeded\"; \"$stored\")]}"
}

# The artifact stays, so the Kustomization goes on saying that it is ready.
flux_cannot_fetch() {
  local why="failed to checkout and determine revision: unable to list remote for '$shop_repository': authentication required"
  flux_status gitrepository "{conditions: [
    condition(\"Reconciling\"; \"True\"; \"ProgressingWithRetry\"; \"building artifact\"),
    condition(\"Ready\"; \"False\"; \"GitOperationFailed\"; \"$why\"),
    condition(\"FetchFailed\"; \"True\"; \"GitOperationFailed\"; \"$why\"),
    condition(\"ArtifactInStorage\"; \"True\"; \"Succeeded\"; \"stored artifact for revision 'main@sha1:$old_commit'\")]}"
}

flux_applying() {
  flux_status kustomization "{lastAttemptedRevision: \"main@sha1:$1\", conditions: [
    condition(\"Reconciling\"; \"True\"; \"Progressing\"; \"Detecting drift for revision main@sha1:$1 with a timeout of 9m30s\"),
    condition(\"Ready\"; \"Unknown\"; \"Progressing\"; \"Reconciliation in progress\")]}"
}

# It has no health checks, so it is ready whatever becomes of the pods.
flux_applied() {
  flux_status kustomization "{lastAttemptedRevision: \"main@sha1:$1\", lastAppliedRevision: \"main@sha1:$1\",
    inventory: {entries: $(k get deployments,statefulsets -o json | jq -c '[.items[]
      | {v: "v1", id: "shop_\(.metadata.name)_\(.apiVersion | rtrimstr("/v1"))_\(.kind)"}]')},
    conditions: [condition(\"Ready\"; \"True\"; \"ReconciliationSucceeded\"; \"Applied revision: main@sha1:$1\")]}"
}

# Applies standard input as Flux would.
flux_apply() {
  jq '.metadata.labels += {"kustomize.toolkit.fluxcd.io/name": "shop", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}' |
    quietly apply --server-side --field-manager kustomize-controller -f -
}

# Makes the Kustomization, once its workloads exist.
shop_release() {
  install_flux_crds
  jq -n --arg url "$shop_repository" '{metadata: {name: "shop"}} + (
    {apiVersion: "source.toolkit.fluxcd.io/v1", kind: "GitRepository", spec: {$url, ref: {branch: "main"}, interval: "1m"}},
    {apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization",
     spec: {sourceRef: {kind: "GitRepository", name: "shop"}, path: "./shop", prune: true, interval: "10m"}})' |
    namespace=flux-system quietly create -f -
  flux_fetched "$old_commit"
  flux_applied "$old_commit"
  resources+=(apis/source.toolkit.fluxcd.io/v1/gitrepositories apis/kustomize.toolkit.fluxcd.io/v1/kustomizations)
}
