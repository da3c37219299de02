// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/libpfm_fixes.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"

#define HASWELL "hsw hsw_ep bdw bdw_ep"
#define GOLDEN_COVE "spr emr gnr adl_glc"

// The bits of the event's number and its unit mask.
enum { EVENT_AND_MASK = 0xffff };

// The codes are those of Intel's perfmon data, as perf's tables have them. A test compares every
// name that both have, with libpfm4 4.13 and with the one in PAPI 7.2.
static const struct correction corrections[] = {
    {"atom", "bogus_br", 0x01e4, 0},
    {"atom", "br_inst_retired:mispred", 0x00c5, 0},
    {"atom", "bus_lock_clocks:all_agents", 0xe063, 0},
    {"atom", "bus_request_outstanding:all_agents", 0xe060, 0},
    {"atom", "bus_trans_any:self", 0x4070, 0},
    {"atom", "bus_trans_brd:all_agents", 0xe065, 0},
    {"atom", "bus_trans_burst:self", 0x406e, 0},
    {"atom", "bus_trans_def:self", 0x406d, 0},
    {"atom", "bus_trans_ifetch:all_agents", 0xe068, 0},
    {"atom", "bus_trans_inval:self", 0x4069, 0},
    {"atom", "bus_trans_io:self", 0x406c, 0},
    {"atom", "bus_trans_mem:self", 0x406f, 0},
    {"atom", "bus_trans_p:all_agents", 0xe06b, 0},
    {"atom", "bus_trans_pwr:self", 0x406a, 0},
    {"atom", "bus_trans_rfo:self", 0x4066, 0},
    {"atom", "bus_trans_wb:self", 0x4067, 0},
    {"atom", "cycles_div_busy", 0x0114, 0},
    {"atom", "hw_int_rcv", 0x00c8, 0},
    {"atom", "l1d_cache:ld", 0xa140, 0},
    {"atom", "l1d_cache:st", 0xa240, 0},
    {"atom", "prefetch:prefetchnta", 0x8807, 0},
    {"atom", "prefetch:prefetcht0", 0x8107, 0},
    {"atom", "prefetch:sw_l2", 0x8607, 0},
    {"atom", "snoop_stall_drv:self", 0x407e, 0},
    {"glm", "cpu_clk_unhalted:core_p", 0x003c, 0},
    {"glm", "cpu_clk_unhalted:ref", 0x013c, 0},

    {"nhm nhm_ex", "macro_insts:fusions_decoded", 0x01a6, 0},
    {"ivb ivb_ep", "move_elimination:int_eliminated", 0x0158, 0},
    {"ivb ivb_ep", "move_elimination:int_not_eliminated", 0x0458, 0},
    {"ivb_ep", "mem_load_uops_llc_miss_retired:local_dram", 0x03d3, 0},
    {HASWELL, "l2_rqsts:code_rd_hit", 0xc424, 0},
    {HASWELL, "l2_rqsts:demand_data_rd_hit", 0xc124, 0},
    {HASWELL, "l2_rqsts:demand_rfo_hit", 0xc224, 0},
    {HASWELL, "l2_rqsts:l2_pf_hit", 0xd024, 0},
    {HASWELL, "l2_rqsts:l2_pf_miss", 0x3024, 0},
    {"skl skx clx", "uops_retired:stall_cycles", 0x18002c2, 0},
    {"skl skx clx", "uops_retired:total_cycles", 0x108002c2, 0},

    {"icl icx", "mem_load_misc_retired:uc", 0x04d4, 0},
    {"icl icx", "topdown:br_mispredict_slots", 0, 0},
    {"icl icx " GOLDEN_COVE, "topdown:backend_bound_slots", 0x02a4, 0},
    {GOLDEN_COVE, "topdown:bad_spec_slots", 0x04a4, 0},
    {GOLDEN_COVE, "topdown:br_mispredict_slots", 0x08a4, 0},
    {GOLDEN_COVE, "topdown:memory_bound_slots", 0x10a4, 0},
    {GOLDEN_COVE, "arith:idiv_active", 0x10008b0, 0},
    {GOLDEN_COVE, "exe:amx_busy", 0x02b7, 0},
    {GOLDEN_COVE, "int_misc:unknown_branch_cycles", 0x40ad, 0x7},
    {GOLDEN_COVE, "mem_trans_retired:store_sample", 0x02cd, 0},
    {GOLDEN_COVE, "uops_retired:ms", 0x04c2, 0x8},
    {"gnr", "frontend_retired:misp_ant", 0x02c6, 0x9},
    {"adl_glc", "cpu_clk_unhalted:c01", 0x10ec, 0},
    {"adl_glc", "cpu_clk_unhalted:c02", 0x20ec, 0},
    {"adl_glc", "cpu_clk_unhalted:c0_wait", 0x70ec, 0},
    {"adl_glc", "cpu_clk_unhalted:distributed", 0x02ec, 0},
    {"adl_glc", "cpu_clk_unhalted:pause", 0x40ec, 0},
    {"adl_glc", "cpu_clk_unhalted:pause_inst", 0x10440ec, 0},
    {"adl_glc", "cpu_clk_unhalted:ref_tsc", 0x0300, 0},
    {"adl_glc", "inst_retired:prec_dist", 0x0100, 0},
    {"adl_glc", "mem_trans_retired:load_latency_gt_512", 0x01cd, 0x200},

    // Intel's data have made-up codes for the fixed counters. The kernel does not know 0x0200, and
    // would count it on a general counter, where it is no event. These are the codes that perf
    // uses.
    {"icl icx adl_grt " GOLDEN_COVE, "inst_retired:any", 0x00c0, 0},
    {"adl_grt " GOLDEN_COVE, "cpu_clk_unhalted:thread", 0x003c, 0},
    {"glm adl_grt", "cpu_clk_unhalted:core", 0x003c, 0},
};

// Names in the tables of uncore PMUs whose codes are not Intel's. perf's names serve for these.
static const char *const disputed[] = {
    "ivbep_unc_*_ring_*_vr1_*",
    "ivbep_unc_ha*::unc_h_bypass_imc*",
    "ivbep_unc_imc*::unc_m_cas_count*:rd_[rw]mm*",
    "ivbep_unc_pcu::unc_p_freq_min_perf_p_cycles*",
    "hswep_unc_*_ring_*",
    "hswep_unc_*_stall_no_sbo_credit*",
    "hswep_unc_cbo*_retry2*:bl_sbo*",
    "hswep_unc_imc*::unc_m_cas_count*:rd_[rw]mm*",
    "hswep_unc_imc*_cas_rank*:bank*",
    "knl_unc_cha*::unc_h_vert_ring_*:dn_*",
    "knl_unc_m2pcie::unc_m2p_ingress_cycles_ne:all*",
    "bdx_unc_qpi*::unc_q_rxl_flits_g0*:idle*",
    "bdx_unc_sbo*_ring_*:down*",
    "skx_unc_cha*::unc_c_tor_*:irq",
    "skx_unc_upi*_basic_hdr_match*:rsp[ci]*",
    "icx_unc_*_freerun*",
    "icx_unc_imc*::unc_m_hclockticks*",
    "icx_unc_ubox::unc_u_clockticks*",
    "spr_unc_cha*::unc_cha_llc_lookup*",
    "spr_unc_imc*::unc_m_dram_pre_all*",
};

bool correction_disputed(const char *papi_name)
{
    for (size_t i = 0; i < COUNT_OF(disputed); i++)
        if (fnmatch(disputed[i], papi_name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

// Whether `word` is one of those that `separator` divides the list into.
static bool lists(const char *list, char separator, const char *word)
{
    for (; list; list = strchr(list + 1, separator)) {
        const char *rest = word_after(list + (*list == separator), word);

        if (rest && (!*rest || *rest == separator))
            return true;
    }
    return false;
}

const struct correction *correction_find(const char *table, const char *event,
                                         const char *papi_name)
{
    for (const struct correction *correction = corrections;
         correction < corrections + COUNT_OF(corrections); correction++) {
        const char *mask = word_after(correction->name, event);

        if (mask && lists(correction->tables, ' ', table) &&
            (!*mask || (*mask == ':' && lists(papi_name, ':', mask + 1))))
            return correction;
    }
    return NULL;
}

int correction_apply(const struct correction *correction, const struct encoding *wrong,
                     struct encoding *encoding, struct text *why)
{
    uint64_t added = encoding->config ^ wrong->config,
             corrected = correction->config ^ wrong->config;

    if (!correction->config)
        return text_fail(why, -EOPNOTSUPP,
                         "libpfm4's code for it is no event of this processor; see pmdapapi "
                         "--list for the others");
    if (!corrected && wrong->config1 == correction->config1)
        return 0;
    if ((added & (corrected | EVENT_AND_MASK)) || encoding->config1 != wrong->config1)
        return text_fail(why, -EINVAL,
                         "libpfm4 misencodes %s, which is config=0x%" PRIx64 ",config1=0x%" PRIx64
                         "; give it alone, or give the code in perf's syntax",
                         correction->name, correction->config, correction->config1);
    encoding->config ^= corrected;
    encoding->config1 = correction->config1;
    return 1;
}
