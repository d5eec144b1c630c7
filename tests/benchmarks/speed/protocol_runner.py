"""A runner with one shared slot, which speaks the protocol and runs nothing."""

from boards import Json
from daemon import Daemon


class ProtocolRunner:
    def __init__(self, daemon: Daemon, name: str) -> None:
        self.connection = daemon.connect()
        self.identity = {"name": name, "version": daemon.runner_version}
        self.claims = 0
        self.leases: dict[str, str] = {}

    def check_in(self) -> Json:
        return {
            "runner": self.identity,
            "capacity": {"exclusive": 0, "shared_clean": 1},
            "claim_seq": self.claims,
            "running": list(self.leases),
        }

    async def claim(self) -> Json:
        while True:
            self.claims += 1
            job: Json | None = await self.connection.call(
                "POST", "/node-jobs/claim?wait=25", self.check_in()
            )
            if job:
                self.leases[job["id"]] = job["lease_token"]
                return job

    async def report(self, job: Json, **more: object) -> None:
        report = {"lease_token": job["lease_token"], "outcome": "succeeded", **more}
        await self.connection.call("POST", f"/node-jobs/{job['id']}/outcome", report)
        del self.leases[job["id"]]
