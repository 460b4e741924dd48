"""Lets tones appear before ``monitor``, through gr-uhd, and tells where it reports them."""

CENTRE_HZ = 2.437e9
_QUIET = "noise -40", "dc -45"
_TONE_DBFS = -30


class ToneTrial:
    """Places are shares of the rate, from the centre."""

    def __init__(self, standin, rate_hz):
        self._standin, self._rate_hz = standin, rate_hz
        standin.play(*_QUIET)
        tuning = "--freq", CENTRE_HZ, "--rate", rate_hz
        self.job = standin.start("monitor", *standin.options(), *tuning, "--json")
        self.job.until(lambda: len(self.job.records) >= 3)  # it has learned the background

    def reported(self, *places):
        """Put only these tones on the air, and return the places of the interferers in the next whole window."""
        tones = (f"tone {CENTRE_HZ + place * self._rate_hz} {_TONE_DBFS}" for place in places)
        self._standin.play(*_QUIET, *tones)
        self.job.until(lambda: self._standin.on_air_since_s() is not None)
        first_s = self._standin.on_air_since_s()
        verdict = self.job.until(lambda: next((v for v in self.job.records if v["start"] >= first_s), None))
        return sorted((found["frequency_hz"] - CENTRE_HZ) / self._rate_hz for found in verdict["interferers"])
