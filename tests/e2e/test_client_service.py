"""The selector of a backend Service through a drain, against the API server's ownership of fields."""

from tests.e2e import harness_manifests as manifests


def test_a_draining_backend_leaves_the_client_service_until_its_drain_is_cancelled(env):
    def selected(service):
        (body,) = [each for each in env.list("Service") if each["metadata"]["name"] == service]
        wanted = body["spec"]["selector"].items()
        return {pod["metadata"]["name"] for pod in env.list("Pod") if wanted <= pod["metadata"]["labels"].items()}

    cluster = env.deploy(manifests.doris_cluster(be=4))
    before = {each["metadata"]["name"]: each["spec"] for each in env.list("Service")}
    cluster.seed()
    env.set_faults(clone_bytes_per_second=0)
    everyone = selected("doris-be-service")

    cluster.scale("be", 3)
    env.wait_until(lambda: selected("doris-be-service") == everyone - {"doris-be-3"})
    assert selected("doris-be-internal") == everyone

    cluster.scale("be", 4)
    cluster.wait_ready()
    env.wait_until(lambda: {each["metadata"]["name"]: each["spec"] for each in env.list("Service")} == before)
