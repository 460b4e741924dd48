// A SoapySDR module for the tests. It is not a radio: it imitates rules that were read in the drivers' source.
//
// Device arguments:
//   product    B210, N310 (a fixed clock of 125 MHz) or HackRF (8 bits, whole MS/s, no timestamps)
//   scene      the path of a scene, which is read again when it changes. PATH.played then tells since when
//   fault      overflow, stall or hang, which comes after fault_at samples
// Samples come no faster than real time. A slow host gets them late, and loses none.

#include "scene.hpp"

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <ifaddrs.h>
#include <net/if.h>
#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

using namespace SoapySDR;
using Names = std::vector<std::string>;
using Text = const std::string&;

static constexpr double LOST_S = 0.05, RETUNE_S = 0.003, FASTEST_CLOCK = 61.44e6;
static constexpr size_t PACKET = 8192;

static double host_s()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static void pause_s(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

class StandIn : public Device
{
public:
    explicit StandIn(Kwargs args)
        : _product(args["product"]), _path(args["scene"]), _fault(args["fault"]), _b210(_product == "B210"),
          _hackrf(_product == "HackRF")
    {
        _fault_at = _fault.empty() ? SIZE_MAX : std::stoul(args["fault_at"]);
        if (_hackrf)
            _tuning.bandwidth = 1.75e6; // left over from the last program, as on a Pluto
        if (!_b210)
            setMasterClockRate(125e6);
        else if (args.count("master_clock_rate"))
            setMasterClockRate(std::stod(args["master_clock_rate"]));
    }

    std::string getHardwareKey() const override { return "stand-in for " + _product; }
    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX ? 2 - _hackrf : 0; }

    Names listAntennas(int, size_t) const override { return { "TX/RX", "RX2" }; }
    std::string getAntenna(int, size_t) const override { return _tuning.port; }
    void setAntenna(int, size_t, Text port) override
    {
        if (port != "TX/RX" && port != "RX2")
            throw std::invalid_argument("Invalid RX antenna option: " + port);
        change(_tuning.port, port);
    }

    Names listGains(int, size_t) const override { return { "PGA" }; }
    Range getGainRange(int, size_t, Text) const override { return { 0, 76, 1 }; }
    double getGain(int, size_t, Text) const override { return _gain; }
    void setGain(int, size_t, Text, double db) override { change(_gain, std::round(std::clamp(db, 0.0, 76.0))); }

    Names listFrequencies(int, size_t) const override { return _hackrf ? Names{ "RF" } : Names{ "RF", "BB" }; }
    RangeList getFrequencyRange(int, size_t, Text name) const override
    {
        return { name == "RF" ? Range(50e6, 6e9) : Range(-_tuning.clock / 2, _tuning.clock / 2) };
    }
    double getFrequency(int, size_t, Text name) const override
    {
        return name == "RF" ? _tuning.lo : _tuning.shift;
    }
    void setFrequency(int, size_t, Text name, double hz, const Kwargs&) override
    {
        if (name != "RF")
            return change(_tuning.shift, std::remainder(hz, _tuning.clock));
        change(_tuning.lo, std::clamp(hz, 50e6, 6e9));
        change(_unsettled, size_t(_active * RETUNE_S * _tuning.rate));
        pause_s(RETUNE_S);
    }

    RangeList getBandwidthRange(int, size_t) const override
    {
        return _hackrf ? points({ 1.75e6, 2.5e6, 5e6, 10e6, 20e6, 28e6 }) : RangeList{ { 200e3, 56e6 } };
    }
    double getBandwidth(int, size_t) const override { return _tuning.bandwidth; }
    void setBandwidth(int, size_t, double hz) override { change(_tuning.bandwidth, hz); }

    double getMasterClockRate() const override { return _tuning.clock; }
    void setMasterClockRate(double hz) override
    {
        _automatic = false;
        change(_tuning.clock, hz);
    }

    RangeList getSampleRateRange(int, size_t) const override
    {
        std::vector<double> rates;
        for (int n = 1; n <= (_hackrf ? 20 : 128); n++)
            rates.insert(rates.end(), _hackrf ? n * 1e6 : _tuning.clock / (129 - n));
        return _b210 ? RangeList{ { 32e3, FASTEST_CLOCK } } : points(rates);
    }
    double getSampleRate(int, size_t) const override { return _tuning.rate; }
    void setSampleRate(int, size_t, double hz) override
    {
        choose_clock(hz, 1);
        change(_tuning.rate, _hackrf ? hz : _tuning.clock / std::max(1.0, std::round(_tuning.clock / hz)));
    }

    // The count of ticks carries over a change of clock. It stands still until streaming starts, so that
    // whether a command is late does not depend on the host's load.
    bool hasHardwareTime(Text) const override { return !_hackrf; }
    long long getHardwareTime(Text) const override { return std::llround(_ticks / _tuning.clock * 1e9); }

    Names getStreamFormats(int, size_t) const override { return { "CF32" }; }
    size_t getStreamMTU(Stream*) const override { return PACKET; }
    Stream* setupStream(int, Text, const std::vector<size_t>& channels, const Kwargs&) override
    {
        _channels = std::max<size_t>(1, channels.size());
        choose_clock(_tuning.rate, _channels);
        if (_b210 && _tuning.clock * _channels > FASTEST_CLOCK)
            throw std::invalid_argument("the master clock is too fast for this many channels");
        return reinterpret_cast<Stream*>(this);
    }
    void closeStream(Stream*) override {}

    int activateStream(Stream*, int flags, long long time_ns, size_t) override
    {
        const bool timed = flags & SOAPY_SDR_HAS_TIME;
        _late = timed && time_ns < getHardwareTime("");
        _first_ns = timed ? time_ns : getHardwareTime("");
        _active = !_late;
        _started_s = _sent = _lost = 0;
        return 0;
    }
    int deactivateStream(Stream*, int, long long) override
    {
        _active = false;
        return 0;
    }

    int readStream(Stream*, void* const* buffers, size_t most, int& flags, long long& time_ns, long wait_us) override
    {
        if (std::exchange(_late, false))
            return SOAPY_SDR_TIME_ERROR;
        while (_sent == _fault_at && _fault == "hang")
            pause_s(1);
        if (!_active || (_sent == _fault_at && _fault == "stall")) {
            pause_s(wait_us / 1e6);
            return SOAPY_SDR_TIMEOUT;
        }
        if (_sent == _fault_at) {
            _fault_at = SIZE_MAX;
            _lost = std::lround(LOST_S * _tuning.rate);
            return SOAPY_SDR_OVERFLOW;
        }
        const size_t count = std::min({ most, PACKET, _fault_at - _sent });
        fill(buffers, count);
        flags = _hackrf ? 0 : SOAPY_SDR_HAS_TIME;
        time_ns = _first_ns + std::llround((_sent + _lost) * 1e9 / _tuning.rate);
        _sent += count;
        _started_s = _started_s ? _started_s : host_s();
        if (const double early_s = _started_s + (_sent + _lost) / _tuning.rate - host_s(); early_s > 0.002)
            pause_s(early_s);
        return count;
    }

private:
    static RangeList points(const std::vector<double>& values)
    {
        RangeList ranges;
        for (double value : values)
            ranges.emplace_back(value, value);
        return ranges;
    }

    template <class T>
    void change(T& setting, const T& value)
    {
        std::lock_guard lock(_mutex);
        setting = value;
        _stale = true;
    }

    // UHD's rule for a B200: the rate times the largest power of two that fits, but never just twice the rate.
    void choose_clock(double rate, size_t channels)
    {
        if (!_automatic)
            return;
        const double multiple = std::exp2(std::floor(std::log2(FASTEST_CLOCK / channels / rate)));
        if (multiple < 1)
            throw std::invalid_argument("the sample rate exceeds the fastest master clock");
        change(_tuning.clock, multiple == 2 ? rate : multiple * rate);
    }

    void fill(void* const* buffers, size_t count)
    {
        std::lock_guard lock(_mutex);
        if (_stale || host_s() > _read_s + 0.05) {
            std::stringstream text;
            text << std::ifstream(_path).rdbuf();
            if (std::exchange(_stale, false) || text.str() != _text) {
                _scene = Scene(_text = text.str(), _tuning);
                std::ofstream(_path + ".played") << (_sent + _lost) / _tuning.rate << "\n" << _text << "end";
            }
            _read_s = host_s();
        }
        const float gain = std::pow(10, (_gain - 40) / 20);
        const size_t silent = std::min(count, _unsettled);
        _unsettled -= silent;
        for (size_t channel = 0; channel < _channels; channel++) {
            auto* samples = static_cast<Sample*>(buffers[channel]);
            _scene.play(samples, channel, _sent, count);
            std::fill_n(samples, silent, 0);
            auto* parts = reinterpret_cast<float*>(samples);
            if (_hackrf)
                for (size_t i = 0; i < 2 * count; i++)
                    parts[i] = std::clamp(std::round(parts[i] * gain * 127), -128.f, 127.f) / 127;
            else
                for (size_t i = 0; i < 2 * count; i++)
                    parts[i] = std::min(std::max(parts[i] * gain, -1.f), 1.f);
        }
    }

    const std::string _product, _path, _fault;
    const bool _b210, _hackrf;
    std::mutex _mutex;
    Tuning _tuning;
    Scene _scene;
    std::string _text;
    bool _automatic = true, _stale = true, _active = false, _late = false;
    double _gain = 0, _ticks = 80e6, _started_s = 0, _read_s = 0;
    size_t _channels = 1, _sent = 0, _lost = 0, _fault_at, _unsettled = 0;
    long long _first_ns = 0;
};

// It is found only by its name, and only where no interface but loopback is up.
static KwargsList find(const Kwargs& args)
{
    ifaddrs* first = nullptr;
    bool alone = getifaddrs(&first) == 0;
    for (auto* each = first; each; each = each->ifa_next)
        alone &= (each->ifa_flags & IFF_LOOPBACK) || !(each->ifa_flags & IFF_UP);
    freeifaddrs(first);
    return alone && args.count("driver") && args.at("driver") == "standin" ? KwargsList{ args } : KwargsList{};
}

static Registry registered(
    "standin", find, [](const Kwargs& args) -> Device* { return new StandIn(args); }, SOAPY_SDR_ABI_VERSION);
